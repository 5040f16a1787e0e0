"""A model that comes from the user's own running code, and may change under the server."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from gptwalk.model.assembly.language_model import LanguageModel
from gptwalk.model.checks.findings import Finding
from gptwalk.model.exercises.verdicts import Verdict
from gptwalk.model.library.catalog import Entry

Stage = Literal["starting", "running", "training", "ended"]


@dataclass(frozen=True)
class Status:
    revision: int = 0  # grows with any change here
    version: int = 0  # grows when the model's code or weights change
    stage: Stage = "starting"
    failure: Finding | None = None  # why there is no model to walk
    findings: Sequence[Finding] = ()
    texts: Mapping[str, str] = field(default_factory=dict)  # of the files that those point into
    verdict: Verdict | None = None  # if it is an exercise


class Own(ABC):
    reloads = False

    def __init__(self, name: str, file: Path) -> None:
        self.entry = Entry(name, "script", str(file))
        self.status = Status()

    @abstractmethod
    def model(self) -> LanguageModel:
        """As it is now. Waits for the first version."""

    def close(self) -> None:  # noqa: B027 (there may be nothing to end)
        """The server is stopping."""
