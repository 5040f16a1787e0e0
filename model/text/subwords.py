"""Byte-pair tokenizers, GPT-2's and Llama's, through the `tokenizers` library."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import tokenizers

from gptwalk.model.base.errors import CheckpointError, UserError
from gptwalk.model.text.tokenizer import Tokenizer

# The vocabulary spells each byte as one printable character. A byte that prints stands for
# itself, and the others take the code points from 256 up, in order.
_PRINTABLE = [byte for byte in range(256) if chr(byte).isprintable() and byte != ord(" ")]
_OTHERS = sorted(set(range(256)) - set(_PRINTABLE))
_BYTE_OF = {chr(b): b for b in _PRINTABLE} | {chr(256 + n): b for n, b in enumerate(_OTHERS)}
# The first Llamas spell text as it is, with ▁ for a space and <0x0A> for a byte of no token.
_LONE_BYTE = re.compile(r"<0x([0-9A-F]{2})>")
_SPACE = "▁"


@dataclass(frozen=True)
class Merges:
    """A BPE tokenizer's tables, in its own spelling."""

    ranks: dict[tuple[str, str], int]
    vocab: dict[str, int]
    whole_first: bool  # `ignore_merges`: a word of the vocabulary is taken as it is


class SubwordTokenizer(Tokenizer):
    def __init__(self, definition: str, start_id: int, end_ids: Sequence[int]) -> None:
        """`definition` is the text of a tokenizer.json."""
        try:
            self._inner = tokenizers.Tokenizer.from_str(definition)
        except Exception as error:  # the library raises nothing narrower
            raise CheckpointError(f"The tokenizer is damaged: {error}.") from None
        self._byte_level = isinstance(self._inner.decoder, tokenizers.decoders.ByteLevel)
        if not (self._byte_level or getattr(self._inner.model, "byte_fallback", False)):
            raise UserError(
                f"This model's tokenizer is {type(self._inner.model).__name__} without bytes, and "
                "gptwalk reads only byte-level and byte-fallback ones. Choose another model.",
                code="unsupported_model",
            )
        self._inner.no_truncation()
        self._inner.no_padding()
        self._added = self._inner.get_added_tokens_decoder()
        self.definition = definition
        self.size = self._inner.get_vocab_size()
        if not 0 <= start_id < self.size:
            raise CheckpointError(
                f"The model's start token is {start_id}, but its tokenizer has only ids 0 to "
                f"{self.size - 1}. Correct bos_token_id in its config.json."
            )
        self.start_id = start_id
        self.end_ids = [token for token in dict.fromkeys(end_ids) if 0 <= token < self.size]
        self.always_starts = self._inner.encode("").ids[:1] == [start_id]

    @property
    def added_ids(self) -> list[int]:
        return sorted(self._added)

    @property
    def special_ids(self) -> list[int]:
        return [token for token in self.added_ids if self.is_special(token)]

    def is_special(self, token: int) -> bool:
        return token in self._added and bool(self._added[token].special)

    def token_bytes(self, token: int) -> bytes:
        spelling: str = self._inner.id_to_token(token) or ""
        if token in self._added:
            return spelling.encode()
        if self._byte_level:
            # A token that was added to the vocabulary by hand may be spelled as it is.
            known = all(character in _BYTE_OF for character in spelling)
            return bytes(map(_BYTE_OF.__getitem__, spelling)) if known else spelling.encode()
        if byte := _LONE_BYTE.fullmatch(spelling):
            return bytes.fromhex(byte[1])
        return spelling.replace(_SPACE, " ").encode()

    @cached_property
    def merges(self) -> Merges | None:
        """None unless it is BPE."""
        model = json.loads(self._inner.to_str())["model"]
        if model["type"] != "BPE":
            return None
        ranks = {(left, right): rank for rank, (left, right) in enumerate(model["merges"])}
        return Merges(ranks, model["vocab"], model["ignore_merges"])

    def is_added(self, token: int) -> bool:
        """Whether it is cut out of a text whole, before any merging."""
        return token in self._added

    def words(self, text: str) -> list[list[int]]:
        """The ids of `text`, in the stretches that no merge has crossed."""
        encoding = self._inner.encode(text, add_special_tokens=False)
        found: list[list[int]] = []
        last = None
        for token, spelling, word in zip(
            encoding.ids, encoding.tokens, encoding.word_ids, strict=True
        ):
            # The first Llamas take a whole text as one word.
            spaced = not self._byte_level and spelling.startswith(_SPACE)
            if not found or word != last or spaced or self._added.keys() & {token, found[-1][0]}:
                found.append([])
            found[-1].append(token)
            last = word
        return found

    def symbols(self, token: int) -> list[str]:
        """The characters or bytes that a token was before any merge."""
        spelling: str = self._inner.id_to_token(token) or ""
        if self._byte_level:
            return list(spelling)
        return [each[0] for each in re.finditer(f"{_LONE_BYTE.pattern}|.", spelling, re.DOTALL)]

    def _encode(self, text: str) -> list[int]:
        ids: list[int] = self._inner.encode(text, add_special_tokens=False).ids
        return ids
