"""What an experiment is given, and what it hands to the page."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from decimal import ROUND_CEILING, Context
from typing import Any, Literal

from torch import Tensor

from gptwalk.model.base.errors import UserError
from gptwalk.model.text.pieces import piece
from gptwalk.model.tracing.forward_pass import ForwardPass

Scale = Literal["signed", "share", "marks"]  # marks are 0 or 1, and show no number


@dataclass(frozen=True)
class Slider:
    label: str
    low: float
    high: float
    step: float
    value: float


@dataclass(frozen=True)
class Panel:
    title: str
    values: list[list[float]]
    rows: list[str]
    cols: list[str]
    scale: Scale


def panel(
    title: str,
    matrix: Tensor,
    rows: Sequence[str] = (),
    cols: Sequence[str] = (),
    scale: Scale = "signed",
) -> Panel:
    return Panel(title, matrix.tolist(), list(rows), list(cols), scale)


@dataclass(frozen=True)
class Figure:
    headline: str
    sentence: str
    code: list[tuple[Callable[..., Any], str]]  # a function that ran, and a name that it assigns
    panels: list[Panel]
    facts: dict[str, float]  # for a guide's text to quote


@dataclass
class Bench:
    """A pass and a head to experiment on, and the sliders that the experiment asks for."""

    forward: ForwardPass
    layer: int
    head: int
    numbers: Sequence[float]  # where the user has put the sliders
    sliders: list[Slider] = field(default_factory=list)

    def slider(self, label: str, value: float, low: float, high: float, step: float) -> float:
        """`value` holds until the user moves it."""
        if len(self.sliders) < len(self.numbers):
            value = min(max(self.numbers[len(self.sliders)], low), high)
        self.sliders.append(Slider(label, low, high, step, value))
        return value

    def names(self, count: int, least: int = 2) -> list[str]:
        """The first `count` tokens, or all of them if there are fewer."""
        window = self.forward.window
        if len(window) < least:
            raise UserError(
                f"This figure needs a prompt of {least} tokens or more.", param="prompt"
            )
        return [piece(self.forward.model.tokenizer, token).text for token in window[:count]]


def gap(a: Tensor, b: Tensor) -> float:
    return float((a - b).abs().max())


def at_most(value: float) -> str:
    """To one digit, and rounded up, so that it is still a bound."""
    return f"{float(Context(prec=1, rounding=ROUND_CEILING).create_decimal(repr(value))):.1g}"
