"""What the user can tell us that a checkpoint does not."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

Scale = Literal["auto", "head", "width"]  # the size whose square root divides attention's scores


@dataclass(frozen=True)
class Hints:
    vocab: Path | None = None  # a meta.pkl, or the training text
    encoding: str = "utf-8"  # of that text
    scale: Scale = "auto"
    look_around: bool = True  # whether files outside the checkpoint's own folder may be read


NO_HINTS = Hints()
