"""A tokenizer made of someone else's `encode` and `decode`, and one for a model with neither."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import Any

import torch

from gptwalk.model.base.errors import UnknownCharactersError, UnknownWordsError, UserError
from gptwalk.model.text.characters import CharacterTokenizer
from gptwalk.model.text.subwords import SubwordTokenizer
from gptwalk.model.text.tokenizer import Tokenizer

_MOST_CHARACTERS = 2**13  # in a vocabulary that is read whole, to see whether it is of characters


@dataclass(frozen=True)
class Codec:
    encode: Callable[[str], Any]  # to a list or a tensor of ids
    decode: Callable[[Any], Any]  # from either

    def ids(self, text: str) -> list[int]:
        ids = self.encode(text)
        found: list[int] = torch.as_tensor(getattr(ids, "ids", ids)).long().flatten().tolist()
        return found

    def text(self, ids: list[int]) -> str:
        try:
            text = self.decode(ids)
        except AttributeError, TypeError:
            text = self.decode(torch.tensor(ids))
        return text if isinstance(text, str) else "".join(text)


def borrowed(codec: Codec | None, size: int) -> Tokenizer:
    """For a model with `size` tokens."""
    if codec is None:
        return IdTokenizer(size)
    with suppress(Exception):  # their code may raise anything
        characters = "".join(codec.text([n]) for n in range(size * (size <= _MOST_CHARACTERS)))
        if len(characters) == size and codec.ids(characters) == [*range(size)]:
            return CharacterTokenizer(characters)
    with suppress(AttributeError, UserError):  # one of Hugging Face's, which knows its bytes
        theirs: Any = getattr(codec.decode, "__self__")  # noqa: B009
        ends = [theirs.eos_token_id] if theirs.eos_token_id is not None else []
        start = next(each for each in (theirs.bos_token_id, *ends, 0) if each is not None)
        if (found := SubwordTokenizer(theirs.backend_tokenizer.to_str(), start, ends)).size == size:
            return found
    return BorrowedTokenizer(codec, size)


class BorrowedTokenizer(Tokenizer):
    def __init__(self, codec: Codec, size: int) -> None:
        self._codec, self.size, self.start_id = codec, size, 0
        self._owner = getattr(codec.decode, "__self__", None)
        self._spelling = cache(self._spell)
        # A token's own spacing shows only after another.
        self._lead = [next((n for n in range(size) if self._read([n]).isalnum()), 0)]
        if self._read(self._lead * 2) == " ".join([self._read(self._lead)] * 2):
            self.unit = "words"
        for name in ("eot_token", "eos_token_id"):
            if isinstance(end := getattr(self._owner, name, None), int) and end < size:
                self.start_id, self.end_ids = end, [end]

    def token_bytes(self, token: int) -> bytes:
        return self._spelling(token)

    def _spell(self, token: int) -> bytes:
        with suppress(Exception):
            return bytes(self._owner.decode_single_token_bytes(token))  # type: ignore[union-attr]
        text = self._read([*self._lead, token]).removeprefix(self._read(self._lead))
        return (text or f"<|{token}|>").encode(errors="replace")

    def _read(self, ids: list[int]) -> str:
        with suppress(Exception):
            return self._codec.text(ids)
        return ""

    def _encode(self, text: str) -> list[int]:
        try:
            ids = self._codec.ids(text) if text else []
        except Exception as error:
            raise self._refusal(text, error) from None
        if past := [each for each in ids if not 0 <= each < self.size]:
            message = f"The tokenizer gives id {past[0]}, and the model has 0 to {self.size - 1}."
            raise UserError(message, param="prompt")
        return ids

    def _refusal(self, text: str, error: Exception) -> UserError:
        def is_unknown(part: str) -> bool:
            with suppress(Exception):
                self._codec.ids(part)
                return False
            return True

        by_word = self.unit == "words"
        parts = text.split() if by_word else list(text)
        if not (unknown := [each for each in dict.fromkeys(parts) if is_unknown(each)]):
            return UserError(f"The model's `encode` raised {error!r:.200}.", param="prompt")
        rest = (" " * by_word).join(each for each in parts if each not in set(unknown))
        return (UnknownWordsError if by_word else UnknownCharactersError)(unknown, rest)


class IdTokenizer(Tokenizer):
    """Text is the ids themselves, as in "12 5 7"."""

    unit = "words"

    def __init__(self, size: int) -> None:
        self.size, self.start_id = size, 0

    def token_bytes(self, token: int) -> bytes:
        return f" {token}".encode()

    def _encode(self, text: str) -> list[int]:
        words = re.findall(r"[^\s,\[\]]+", text)
        known = [w for w in words if re.fullmatch(r"[0-9]{1,9}", w) and int(w) < self.size]
        if len(known) < len(words):
            raise NotIdsError(
                [*dict.fromkeys(words).keys() - set(known)], " ".join(known), self.size
            )
        return [int(each) for each in known]


class NotIdsError(UnknownWordsError):
    def __init__(self, unknown: list[str], suggestion: str, size: int) -> None:
        super().__init__(sorted(unknown), suggestion)
        self.code = "not_ids"
        self.args = (
            f"No tokenizer was found for this model, so it reads ids from 0 to {size - 1}, with "
            f"spaces between them. {self.unknown[0]!r:.40} is not one.",
        )
