"""Source code as the page shows it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache

from pygments.lexers.python import PythonLexer
from pygments.token import Comment, Keyword, Name, Number, is_token_subtype

from gptwalk.model.base.places import Place
from gptwalk.model.tracing.source import SourceCode

Spans = list[tuple[str, str]]  # (style, text); the texts join to make the line
Extent = tuple[int, int, int]  # first column, last line, and the column after the end
_LEXER = PythonLexer(stripnl=False, ensurenl=False)
_STYLES = {
    Keyword: "keyword",
    Name.Builtin.Pseudo: "keyword",
    Name.Function: "function",
    Name.Class: "function",
    Number: "number",
    Comment: "comment",
    Name: "name",
}


@dataclass(frozen=True)
class LineView:
    number: int
    spans: Spans


@dataclass(frozen=True)
class ListingView:
    name: str
    file: str
    lines: list[LineView]
    foreign: bool = False  # if so it is parts of a file, and its name is the file's


@lru_cache(maxsize=32)
def listing_view(code: SourceCode) -> ListingView:
    lines = [LineView(number, _styled(text)[0]) for number, text in code.lines().items()]
    return ListingView(code.name, code.file, lines)


def excerpt(name: str, lines: Sequence[str], numbers: Iterable[int]) -> ListingView:
    """Some lines of a file."""
    styled = _styled("\n".join(lines))
    shown = [LineView(n, styled[n - 1] if n <= len(styled) else []) for n in sorted({*numbers})]
    return ListingView(name, name, shown, foreign=True)


def extent(place: Place, lines: Sequence[str]) -> Extent | None:
    """In the units of a JavaScript string."""

    def column(line: int, offset: int) -> int:
        before = lines[line - 1].encode()[:offset].decode(errors="ignore")
        return len(before.encode("utf-16-le")) // 2

    if not 0 < place.last_line <= len(lines):
        return None
    return column(place.line, place.column), place.last_line, column(place.last_line, place.end)


@lru_cache(maxsize=256)
def _styled(text: str) -> list[Spans]:
    lines: list[Spans] = [[]]
    for token, piece in _LEXER.get_tokens(text):
        style = next(
            (style for kind, style in _STYLES.items() if is_token_subtype(token, kind)), ""
        )
        for n, part in enumerate(piece.split("\n")):
            lines += [[]] if n else []
            lines[-1] += [(style, part)] if part else []
    return lines
