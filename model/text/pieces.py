"""Tokens as a reader sees them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from gptwalk.model.text.tokenizer import Tokenizer


@dataclass(frozen=True)
class Piece:
    id: int
    text: str  # bytes that are not a whole character are written as \xf0\x9f
    part_of: str | None = None  # the characters that those bytes help to spell
    special: bool = False  # a marker, such as <|im_start|>
    word: bool = False  # from a vocabulary of whole words, so its leading space says nothing


def piece(tokenizer: Tokenizer, token: int) -> Piece:
    text = tokenizer.token_bytes(token).decode(errors="backslashreplace")
    return Piece(token, text, None, tokenizer.is_special(token), tokenizer.unit == "words")


def pieces(tokenizer: Tokenizer, ids: Sequence[int]) -> list[Piece]:
    """The tokens of a running text, where broken characters can be traced to their whole."""
    chunks = [tokenizer.token_bytes(token) for token in ids]
    data = b"".join(chunks)
    result, start = [], 0
    for token, chunk in zip(ids, chunks, strict=True):
        text, stop = chunk.decode(errors="backslashreplace"), start + len(chunk)
        whole = None if text.encode() == chunk else _characters_over(data, start, stop)
        result.append(replace(piece(tokenizer, token), part_of=whole))
        start = stop
    return result


def _characters_over(data: bytes, start: int, stop: int) -> str:
    for _ in range(3):  # a character has at most three continuation bytes, each 10xxxxxx
        start -= start > 0 and data[start] >> 6 == 2
        stop += stop < len(data) and data[stop] >> 6 == 2
    return data[start:stop].decode(errors="replace").strip(" ")
