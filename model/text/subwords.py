"""GPT-2's byte-pair tokenizer, through the `tokenizers` library."""

import tokenizers

from gptwalk.model.errors import UserError
from gptwalk.model.text.tokenizer import Tokenizer

# The vocabulary spells each byte as one printable character. A byte that prints stands for
# itself, and the others take the code points from 256 up, in order.
_PRINTABLE = [byte for byte in range(256) if chr(byte).isprintable() and byte != ord(" ")]
_OTHERS = sorted(set(range(256)) - set(_PRINTABLE))
_BYTE_OF = {chr(b): b for b in _PRINTABLE} | {chr(256 + n): b for n, b in enumerate(_OTHERS)}


class SubwordTokenizer(Tokenizer):
    def __init__(self, definition: str, start_id: int, end_id: int | None) -> None:
        """`definition` is the text of a tokenizer.json."""
        try:
            self._inner = tokenizers.Tokenizer.from_str(definition)
        except Exception as error:  # the library raises nothing narrower
            raise UserError(f"The tokenizer is damaged: {error}.", code="bad_checkpoint") from None
        if not isinstance(self._inner.decoder, tokenizers.decoders.ByteLevel):
            raise UserError("Only byte-level tokenizers are supported.", code="unsupported_model")
        self._inner.no_truncation()
        self._inner.no_padding()
        self._added = set(self._inner.get_added_tokens_decoder())
        self.definition = definition
        self.size = self._inner.get_vocab_size()
        if not 0 <= start_id < self.size:
            raise UserError(
                f"The model's start token is {start_id}, but its tokenizer has only ids 0 to "
                f"{self.size - 1}. Correct bos_token_id in its config.json.",
                code="bad_checkpoint",
            )
        self.start_id = start_id
        self.end_id = end_id

    def token_bytes(self, token: int) -> bytes:
        spelling: str = self._inner.id_to_token(token) or ""
        if token in self._added:
            return spelling.encode()
        return bytes(_BYTE_OF[character] for character in spelling)

    def _encode(self, text: str) -> list[int]:
        ids: list[int] = self._inner.encode(text, add_special_tokens=False).ids
        return ids
