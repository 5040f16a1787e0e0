"""Text as people save it, brought to one clean form, a piece at a time."""

import io
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

from gptwalk.model.base.errors import UserError
from gptwalk.model.base.filenames import readable

DEFAULT_ENCODING = "utf-8"
PIECE = 2**16  # characters read at a time
_BOM = "\ufeff"
_NOT_TEXT = re.compile("[\0\ud800-\udfff]")
# Up to the end of the last whole word. Neither an accent nor a GPT-2 token spans that place.
_WHOLE_WORDS = re.compile(r".*\S(?=[ \n])", re.DOTALL)


@dataclass(frozen=True)
class Text:
    name: str
    pieces: Iterable[str]  # may be read only once


def from_string(text: str, name: str = "the text") -> Text:
    return Text(name, _clean(io.StringIO(text, newline=None), name, "Remove it."))


def from_files(paths: Sequence[Path], encoding: str = DEFAULT_ENCODING) -> Text:
    """The files one after another, each starting on a new line."""
    more = f" and {len(paths) - 1:,} more" if len(paths) > 1 else ""
    return Text(readable(paths[0].name) + more, _joined(paths, encoding))


def _joined(paths: Sequence[Path], encoding: str) -> Iterator[str]:
    piece = "\n"
    for path in paths:
        gap = "" if piece.endswith("\n") else "\n"
        for piece in _read(path, encoding):
            yield gap + piece
            gap = ""


def _read(path: Path, encoding: str) -> Iterator[str]:
    advice = (
        "If it is plain text, name its encoding, such as --encoding cp1252 or --encoding utf-16, "
        "or save it as UTF-8."
    )
    try:
        with path.open(encoding=encoding) as file:
            yield from _clean(file, str(path), advice)
    except UnicodeError:
        raise UserError(f"{path} is not {encoding} text. {advice}", param="encoding") from None
    except LookupError:
        raise UserError(
            f"There is no text encoding called {encoding!r}. "
            "Try --encoding utf-8, utf-16, cp1252 or latin-1.",
            param="encoding",
        ) from None
    except OSError as error:
        raise UserError(
            f"Cannot read {path}: {error.strerror}. Name one or more text files.", param="text"
        ) from None


def _clean(file: TextIO, name: str, advice: str) -> Iterator[str]:
    """No byte-order marks, and a letter with an accent is one character however it was typed."""
    for piece in _pieces(file):
        if odd := _NOT_TEXT.search(piece):
            raise UserError(
                f"There is a U+{ord(odd[0]):04X} in {name}, which text never holds. {advice}",
                param="text",
            )
        if piece := unicodedata.normalize("NFC", piece.replace(_BOM, "")):
            yield piece


def _pieces(file: TextIO) -> Iterator[str]:
    held = ""
    while more := file.read(PIECE):
        text = held + more
        cut = words.end() if (words := _WHOLE_WORDS.match(text)) else _last_letter(text)
        yield text[:cut]
        held = text[cut:]
    yield held


def _last_letter(text: str) -> int:
    """Where to cut writing that has no spaces: not between a letter and its accents."""
    places = reversed(range(len(text)))
    return next((at for at in places if not unicodedata.combining(text[at])), len(text))
