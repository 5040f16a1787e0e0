"""What the user can tell us that a checkpoint does not, and where else a reader may look."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Protocol

from gptwalk.model.base.errors import UserError
from gptwalk.model.parts.config import Activation

Scale = Literal["auto", "head", "width", "none"]  # the size whose root divides attention's scores
Placement = Literal["auto", "before", "after"]  # of the norms: before a branch, or after its add
CHOICES = ("scale", "norm", "activation", "heads")


@dataclass(frozen=True)
class Hints:
    vocab: Path | None = None  # a meta.pkl, a tokenizer's file, or the training text
    encoding: str = "utf-8"  # of that text
    scale: Scale = "auto"
    norm: Placement = "auto"
    activation: Activation | None = None
    heads: int | None = None
    text: Path | None = None  # the training text, where `vocab` is something else
    look_around: bool = True  # whether files outside the checkpoint's own folder may be read

    def refuse(self, *names: str) -> None:
        """A hint that was given and then ignored would mislead."""
        for name in names:
            if getattr(self, name) != getattr(NO_HINTS, name):
                raise UserError(f"This model needs no --{name}. Leave it out.", param=name)


NO_HINTS = Hints()


class Hub(Protocol):
    """The files that a checkpoint needs and does not hold."""

    def gpt2_tokenizer_file(self) -> Path: ...

    def base_model(self, name: str) -> Path: ...
