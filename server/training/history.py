"""A run's history: one line of JSON for each thing that happened, added as it happens.

The training process writes it and the page reads it, so a reload, a second tab and a restarted
server all see the same run.
"""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from gptwalk.model.base.errors import UserError
from gptwalk.model.library.destination import HISTORY_FILE
from gptwalk.model.text.pieces import Piece
from gptwalk.model.training.recipe import Recipe


class Asked(BaseModel):
    """The first line."""

    event: Literal["asked"] = "asked"
    format: Literal["gptwalk-run"] = "gptwalk-run"
    version: Literal[1] = 1
    text: str  # its name
    recipe: Recipe


class Began(BaseModel):
    event: Literal["began"] = "began"
    characters: int
    vocab_size: int
    parameters: int
    uniform_loss: float
    bigram_loss: float
    probe: list[Piece]  # the start of the validation text, on which attention is measured


class Stepped(BaseModel):
    event: Literal["stepped"] = "stepped"
    step: int
    seconds: float
    train_loss: float | None
    validation_loss: float | None


class Snapshot(BaseModel):
    event: Literal["snapshot"] = "snapshot"
    step: int
    sample: str
    attention: list[list[list[list[float]]]]  # layer, head, query, and the keys that it sees


class Ended(BaseModel):
    event: Literal["ended"] = "ended"
    how: Literal["finished", "stopped", "failed"]
    message: str = ""
    # The step whose weights the model holds. The server adds it, so it is not in the file.
    saved_step: int | None = Field(default=None, exclude_if=lambda step: step is None)


Event = Asked | Began | Stepped | Snapshot | Ended
_EVENT: TypeAdapter[Event] = TypeAdapter(Annotated[Event, Field(discriminator="event")])


def append(folder: Path, event: Event) -> None:
    with (folder / HISTORY_FILE).open("ab") as file:
        file.write(f"{event.model_dump_json()}\n".encode())


def read(folder: Path, offset: int = 0) -> tuple[list[Event], int]:
    """The whole lines after `offset`, and where they end."""
    with (folder / HISTORY_FILE).open("rb") as file:
        file.seek(offset)
        *lines, unfinished = file.read().split(b"\n")
        return [_parse(folder, line) for line in lines], file.tell() - len(unfinished)


def opening(folder: Path) -> tuple[Asked, Began | None]:
    """The first line, and the second if the run has begun."""
    with (folder / HISTORY_FILE).open("rb") as file:
        first, line = _parse(folder, file.readline()), file.readline()
    second = _parse(folder, line) if line.endswith(b"\n") else None
    if not isinstance(first, Asked):
        raise _unreadable(folder)
    return first, second if isinstance(second, Began) else None


def _parse(folder: Path, line: bytes) -> Event:
    try:
        return _EVENT.validate_json(line)
    except ValidationError:
        raise _unreadable(folder) from None


def _unreadable(folder: Path) -> UserError:
    return UserError(
        f"The history of {folder.name} is damaged, or is from a newer gptwalk. "
        "Its model is separate, and may still open.",
        code="bad_history",
    )
