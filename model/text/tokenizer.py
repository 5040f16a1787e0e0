"""What every tokenizer offers."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Literal

from gptwalk.model.base.errors import UserError

Unit = Literal["characters", "words", "tokens"]


class Tokenizer(ABC):
    size: int
    unit: Unit = "tokens"
    start_id: int  # what an empty prompt starts from
    end_ids: Sequence[int] = ()  # each ends a document
    always_starts = False  # whether the model was trained with `start_id` before every text

    @property
    def end_id(self) -> int | None:
        return self.end_ids[0] if self.end_ids else None

    def is_special(self, token: int) -> bool:
        """Whether it is a marker, such as <|endoftext|>, and not a piece of writing."""
        return False

    def encode(self, text: str) -> list[int]:
        try:
            text.encode()
        except UnicodeEncodeError as error:
            raise UserError(
                f"Character {error.start} of the text is half of a surrogate pair "
                f"(U+{ord(text[error.start]):04X}), which is not valid Unicode.",
                param="prompt",
            ) from None
        return self._encode(text)

    def decode(self, ids: Sequence[int]) -> str:
        return b"".join(map(self.token_bytes, ids)).decode(errors="replace")

    @abstractmethod
    def token_bytes(self, token: int) -> bytes:
        """A token's UTF-8 bytes, which may be only part of a character."""

    @abstractmethod
    def _encode(self, text: str) -> list[int]: ...
