"""What marking reports. Imports no torch."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from gptwalk.model.checks.findings import Finding

# A function that is "stuck" cannot be called, or never returns, so its script is not worth running.
State = Literal["right", "wrong", "unwritten", "stuck"]


@dataclass(frozen=True)
class Comparison:
    """The same window on two tensors. Numbers are text, with enough digits to tell them apart."""

    caption: str
    axes: tuple[str, str]  # what the rows and the columns are, or ""
    rows: list[int]
    columns: list[int]
    yours: list[list[str]] | None
    right: list[list[str]]
    differs: list[list[bool]]


@dataclass(frozen=True)
class Verdict:
    state: State
    finding: Finding
    comparison: Comparison | None = None
    texts: Mapping[str, str] = field(default_factory=dict)  # the user's files, as they ran
