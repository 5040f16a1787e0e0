"""The user's own models and talks that the presenter has opened to the audience."""

from functools import lru_cache
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from gptwalk.model.base.atomic import changing, write_atomically
from gptwalk.model.library import catalog
from gptwalk.server.web.callers import CALLER

Kind = Literal["models", "talks"]


class Shared(BaseModel, frozen=True):
    format: Literal["gptwalk-shared"] = "gptwalk-shared"
    version: Literal[1] = 1
    models: tuple[str, ...] = ()
    talks: tuple[str, ...] = ()


def shared() -> Shared:
    """Kept on disk, so that it outlives a restart and holds for every server on one home."""
    if site := CALLER.get().site:  # what was shared with a class was not meant for everyone
        return Shared(talks=site.talks)
    try:
        return _parse(_file().read_bytes())
    except OSError, ValidationError:  # what cannot be read shares nothing
        return Shared()


def share(kind: Kind, name: str, wanted: bool) -> None:
    if wanted == (name in getattr(shared(), kind)):
        return
    with changing(_file()):
        before = shared()
        names = {*getattr(before, kind), name} - (set() if wanted else {name})
        after = before.model_copy(update={kind: tuple(sorted(names))})
        write_atomically(_file(), f"{after.model_dump_json(indent=2)}\n".encode())


def _file() -> Path:
    return catalog.home() / "shared.json"


@lru_cache(maxsize=1)
def _parse(data: bytes) -> Shared:
    return Shared.model_validate_json(data)
