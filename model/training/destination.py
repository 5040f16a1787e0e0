"""Where a run's models go, and the refusals that keep earlier work safe."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from gptwalk.model import catalog
from gptwalk.model.errors import UserError
from gptwalk.model.formats import native

RESUME_FILE = "resume.pt"
_LOCK_FILE = ".training.lock"
_NAME = re.compile(r"\w([\w.-]{0,62}\w)?")


def check_name(name: str) -> None:
    if not _NAME.fullmatch(name):
        raise UserError(
            f"{name!r} cannot name a model. Use up to 64 letters, digits and underscores, with "
            "dots or hyphens between them, as in my-poems.",
            param="name",
        )


def folder_for(name: str) -> Path:
    """The folder of the user's model of this name."""
    check_name(name)
    entry = catalog.entries().get(name)
    if entry and entry.source != "user":
        raise UserError(
            f"{name} is the name of a built-in model. Choose another, such as my-{name}, "
            "or save into a folder with --output.",
            code="name_taken",
            param="name",
        )
    return catalog.user_models() / name


def check_free(folder: Path, overwrite: bool) -> None:
    if (folder / catalog.MANIFEST).exists():
        if overwrite:
            return
        resume = "--resume to continue it, " if (folder / RESUME_FILE).exists() else ""
        raise UserError(
            f"There is already a model in {folder}. "
            f"Use {resume}--overwrite to replace it, or another name.",
            code="name_taken",
            param="name",
        )
    ours = (".*", *native.PARTS)  # left by a first save cut short
    if folder.is_file() or any(not any(map(path.match, ours)) for path in folder.glob("*")):
        raise UserError(
            f"{folder} holds something other than a gptwalk model. Choose a new or empty folder.",
            code="name_taken",
            param="output",
        )


@contextmanager
def claimed(folder: Path) -> Iterator[None]:
    """Keep other runs out of `folder`. The claim ends with the process, however that ends."""
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / _LOCK_FILE)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise UserError(
            f"Another run is training into {folder}. Stop that one, or use another name.",
            code="name_taken",
            param="name",
        ) from None
    try:
        yield
    finally:
        lock.release()
        with suppress(OSError):
            (folder / _LOCK_FILE).unlink()
