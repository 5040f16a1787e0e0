"""What a check reports. Imports no torch."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from gptwalk.model.base.places import Place, short_name

Mistake = Literal[
    "error", "nan", "randomness", "softmax", "leak", "scale", "batch", "positions",
    "probabilities", "targets", "optimiser", "gradient", "exercise",
]  # fmt: skip


@dataclass(frozen=True)
class Evidence:
    """An experiment, and a number for each thing that it measured."""

    experiment: str
    results: Sequence[tuple[str, float]]


@dataclass(frozen=True)
class Finding:
    kind: Mistake
    place: Place
    title: str
    sentence: str
    evidence: Evidence | None = None

    def __str__(self) -> str:
        path = Path(self.place.file)
        name = short_name(self.place.file, Path.cwd()) if path.is_relative_to(Path.cwd()) else path
        return f"{name}:{self.place.line}: {self.title}. {self.sentence}"
