"""The user's talks on disk, and those that ship with gptwalk."""

import hashlib
import re
from functools import lru_cache
from itertools import count
from pathlib import Path

from pydantic import BaseModel

from gptwalk.model.base.atomic import changing, write_atomically
from gptwalk.model.base.errors import NotFoundError, UserError
from gptwalk.model.base.filenames import readable
from gptwalk.model.library import catalog
from gptwalk.server.hosting.sharing import share, shared
from gptwalk.server.talks.format import Talk, parse, render
from gptwalk.server.web import limits
from gptwalk.server.web.callers import is_audience

TOUR = "tour"
_HERE = Path(__file__).parent
SHIPPED = {name: _HERE / f"{name}.toml" for name in (TOUR, "twenty-minutes")}
# The tour's titles, in the order of their numbers in links. A new scene goes at the end.
_LINKED = _HERE / "tour-links.txt"


class Opened(BaseModel):
    name: str
    talk: Talk
    revision: str  # of the file, so that a save cannot overwrite changes that it has not seen
    text: str
    numbers: list[int] | None = None  # by which links name its scenes, if not by their places
    built_in: bool = False

    def without_notes(self) -> Opened:
        scenes = [scene.model_copy(update={"notes": ""}) for scene in self.talk.scene]
        talk = self.talk.model_copy(update={"scene": scenes})
        return self.model_copy(update={"talk": talk, "revision": "", "text": ""})


def folder() -> Path:
    return catalog.home() / "talks"


def files() -> dict[str, Path]:
    """The talks that the caller may see."""
    found = sorted(folder().glob("[!.]*.[tT][oO][mM][lL]"))  # macOS adds a ._NAME.toml to each
    own = {readable(path.stem): path for path in found if path.stem != TOUR}
    if is_audience():
        own = {name: own[name] for name in shared().talks if name in own}
    return SHIPPED | own  # a file of the user's is never hidden by a later talk of ours


def find(name: str) -> Path:
    """Looks `name` up among the known names, so a request can never reach a path."""
    if name not in (known := files()):
        raise NotFoundError(
            f"There is no talk called {name!r:.80}. There are {', '.join(known)}.",
            code="talk_not_found",
            param="talk",
        )
    return known[name]


def read(path: Path) -> Opened:
    try:
        if path.stat().st_size > limits.BODY_BYTES:
            raise UserError(
                f"{path.name} is larger than a talk may be: {limits.BODY_BYTES:,} bytes."
            )
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.", code="bad_talk") from None
    except UnicodeDecodeError:
        raise UserError(f"{path.name} is not UTF-8. Save it as that.", code="bad_talk") from None
    revision = hashlib.sha256(text.encode()).hexdigest()[:12]
    opened = Opened(
        name=readable(path.stem), talk=parse(text, path.name), revision=revision, text=text
    )
    opened.built_in = path in SHIPPED.values()
    if path == SHIPPED[TOUR]:
        linked = _LINKED.read_text("utf-8").splitlines()
        opened.numbers = [linked.index(scene.title) for scene in opened.talk.scene]
    return opened


def add(text: str, called: str) -> Opened:
    """Keep a talk's text as it is, under a name that is not taken."""
    title = parse(text, called).title
    stem = "-".join(re.findall(r"\w+", title.lower()))[:48] or "talk"
    with changing(folder()):
        taken = {name.lower() for name in files()}
        names = (stem if n == 1 else f"{stem}-{n}" for n in count(1))
        name = next(each for each in names if each not in taken)
        share("talks", name, False)  # a deleted talk of this name may have been shared
        return _write(folder() / f"{name}.toml", text)


def save(name: str, talk: Talk, revision: str) -> Opened:
    if find(name) in SHIPPED.values():
        raise UserError("This talk is built in. Make a copy, and change that.", code="read_only")
    with changing(folder()):
        old = read(path := find(name))
        if old.revision != revision:
            raise UserError(
                f"{path.name} has changed since this page opened it, so nothing was saved. "
                "Open it again.",
                code="talk_changed",
            )
        if old.text != render(old.talk):  # written by hand: its comments and layout would be lost
            _write(path.with_suffix(f".{old.revision}.bak"), old.text)
        return _write(path, render(talk))


def titles() -> dict[str, str]:
    """By name. A talk that cannot be read goes by its name, and opening it says why."""
    found = {}
    for name, path in files().items():
        try:
            stat = path.stat()
            found[name] = _title(path, stat.st_ino, stat.st_size, stat.st_mtime_ns) or name
        except OSError, UserError:
            found[name] = name
    return found


@lru_cache(maxsize=1024)
def _title(path: Path, *_version: int) -> str:
    """The page asks for every title after each save, and a long talk is slow to parse."""
    return read(path).talk.title


def delete(name: str) -> None:
    if find(name) in SHIPPED.values():
        raise UserError("This talk is built in, and cannot be deleted.", code="read_only")
    with changing(folder()):
        find(name).unlink()
        share("talks", name, False)


def _write(path: Path, text: str) -> Opened:
    if len(data := text.encode()) > limits.BODY_BYTES:
        raise UserError(f"A talk may be up to {limits.BODY_BYTES:,} bytes. Split this one.")
    path.parent.mkdir(exist_ok=True)
    write_atomically(path, data)
    return read(path)
