"""Places in source files. Imports no torch."""

import site
import sys
import sysconfig
import traceback
from functools import cache, lru_cache
from pathlib import Path
from types import CodeType, FrameType
from typing import NamedTuple

OURS = Path(__file__).parents[1]
_LIBRARIES = {
    Path(folder)
    for folder in (
        *site.getsitepackages(),
        site.getusersitepackages(),
        *(each for each in sys.path if any(Path(each).glob("*.dist-info"))),
        *map(sysconfig.get_path, ("stdlib", "scripts")),
    )
}
Instruction = tuple[CodeType, int]  # a frame's code and its `f_lasti`


class Place(NamedTuple):
    """An expression. Columns count bytes of UTF-8, as Python's do."""

    file: str
    line: int
    column: int = 0
    last_line: int = 0  # 0: only the line is known
    end: int = 0


def place_of(code: CodeType, offset: int) -> Place:
    line, last_line, column, end = _positions(code)[offset // 2]
    if line is None or column is None:
        return Place(code.co_filename, line or code.co_firstlineno)
    return Place(code.co_filename, line, column, last_line or 0, end or 0)


@lru_cache(maxsize=1024, typed=True)
def _positions(code: CodeType) -> list[tuple[int | None, int | None, int | None, int | None]]:
    return list(code.co_positions())


@cache
def is_users(file: str) -> bool:
    """Whether a file is neither Python's, nor an installed library's, nor gptwalk's."""
    parents = set(Path(file).parents)
    return not (file.startswith("<frozen") or OURS.parent in parents or parents & _LIBRARIES)


def users_frames(frame: FrameType | None) -> list[FrameType]:
    """Those that run the user's own files, from `frame` outwards."""
    frames = (each for each, _ in traceback.walk_stack(frame))
    return [each for each in frames if is_users(each.f_code.co_filename)]


def caller(frame: FrameType | None) -> Place | None:
    """The innermost line of the user's that is running."""
    return next((place_of(each.f_code, each.f_lasti) for each in users_frames(frame)), None)


@lru_cache(maxsize=1024)
def short_name(file: str, folder: Path) -> str:
    """From `folder`, or from the root of its library. It never tells where the user's home is."""
    path = Path(file)
    for root in (*sorted(_LIBRARIES, reverse=True), OURS.parent, folder):
        if path.is_relative_to(root):
            return path.relative_to(root).as_posix()
    return path.name
