"""A conversation as the text that a model continues."""

from collections.abc import Sequence
from dataclasses import dataclass

_BETWEEN_TURNS = "\n\n"


@dataclass(frozen=True)
class Message:
    role: str  # system, user or assistant
    content: str
    name: str | None = None

    @property
    def speaker(self) -> str:
        return self.name or self.role.upper()


@dataclass(frozen=True)
class ChatPrompt:
    text: str
    stop: Sequence[str] = ()  # what ends the reply, besides the end of the document


def transcript(messages: Sequence[Message]) -> ChatPrompt:
    """The script of a play. The reply is by whoever last spoke as the assistant."""
    turns = [
        each.content if each.role == "system" else f"{each.speaker}:\n{each.content}"
        for each in messages
    ]
    replies = [Message("assistant", ""), *(each for each in messages if each.role == "assistant")]
    return ChatPrompt(_BETWEEN_TURNS.join([*turns, f"{replies[-1].speaker}:\n"]), [_BETWEEN_TURNS])
