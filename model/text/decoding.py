"""Turning tokens into text as they arrive."""

import codecs

from gptwalk.model.text.tokenizer import Tokenizer


class StreamDecoder:
    """Holds back a character's first bytes until a later token completes it."""

    def __init__(self, tokenizer: Tokenizer) -> None:
        self._tokenizer = tokenizer
        self._utf8 = codecs.getincrementaldecoder("utf-8")(errors="replace")
        self.length = 0  # characters so far

    def push(self, token: int) -> str:
        text = self._utf8.decode(self._tokenizer.token_bytes(token))
        self.length += len(text)
        return text

    def flush(self) -> str:
        """U+FFFD if the text ends in the middle of a character."""
        return self._utf8.decode(b"", final=True)
