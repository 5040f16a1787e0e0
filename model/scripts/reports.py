"""What a script's process tells the one that started it. Imports no torch."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from gptwalk.model.base.places import Place
from gptwalk.model.checks.findings import Finding

KEY = "GPTWALK_SCRIPT_KEY"  # the variable that holds the secret of their connection


@dataclass(frozen=True)
class Command:
    script: Path
    arguments: Sequence[str] = ()


@dataclass(frozen=True)
class Made:
    """Its model, as it is now."""

    parcel: bytes
    steps: int  # backward passes so far
    texts: Mapping[str, str]  # the user's files, as they ran


@dataclass(frozen=True)
class Packed:
    """A `Made` on its way, whose parcel is in a temporary file."""

    file: Path
    steps: int
    texts: Mapping[str, str]

    def collect(self) -> Made:
        made = Made(self.file.read_bytes(), self.steps, self.texts)
        self.file.unlink()
        return made


@dataclass(frozen=True)
class Ended:
    texts: Mapping[str, str]
    failure: Finding | None = None  # the exception that ended it
    findings: Sequence[Finding] = ()
    saw_training: bool = False


Report = Made | Ended


def no_model(command: Command) -> Finding:
    sentence = "It must make a `torch.nn.Module` that turns token ids into logits."
    return Finding(
        "error", Place(str(command.script.absolute()), 1), "The script made no model", sentence
    )
