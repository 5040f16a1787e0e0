"""When two values count as the same, and a window on where they are not."""

import math
from collections.abc import Iterator, Sequence
from itertools import accumulate, permutations
from operator import mul

import torch
from torch import Tensor

from gptwalk.model.exercises.catalog import Stage
from gptwalk.model.exercises.verdicts import Comparison

_HIDDEN = -900  # a softmax gives exactly 0 to any score below this, as it does to −∞
_ROWS, _COLUMNS = 7, 6


def hidden(values: Tensor) -> Tensor:
    return values.double() < _HIDDEN


def differing(yours: Tensor, right: Tensor) -> Tensor:
    """The cells that differ by more than float32's rounding."""
    a, b = (each.double().masked_fill(hidden(each), -torch.inf) for each in (yours, right))
    return ~torch.isclose(a, b, rtol=1e-4, atol=2e-5, equal_nan=True)


def same(yours: Tensor, right: Tensor) -> bool:
    return yours.shape == right.shape and not differing(yours, right).any()


def arrangements(yours: Tensor, shape: torch.Size) -> Iterator[Tensor]:
    """In that shape, if it has the same axes in another order, or some of them merged.

    Axes that could be in order are taken to be, so a transposed square is not excused.
    """
    cuts = {*accumulate(yours.shape, mul)}
    shown = [axis for axis, size in enumerate(shape) if size > 1]
    for n, order in enumerate(permutations(shown) if yours.numel() == shape.numel() else ()):
        sizes = [shape[axis] for axis in order]
        if cuts <= {1, *accumulate(sizes, mul)}:
            yield yours.reshape(sizes).permute([*map(order.index, shown)]).reshape(shape)
            if n == 0:
                return


def shape_text(shape: Sequence[int]) -> str:
    return "×".join(map(str, shape)) or "()"


def comparison(stage: Stage, yours: Tensor | None, right: Tensor) -> Comparison:
    """The last two axes, round the first cell that differs."""
    names = [each for each in stage.axes.split() if each != "_"] or ["", ""]
    shape = [*right.shape[: len(names)]] or [1, 1]
    mine, right = (right if yours is None else yours).reshape(shape), right.reshape(shape)
    wrong = differing(mine, right)
    *outer, row, column = wrong.nonzero()[0].tolist() if wrong.any() else [0] * len(shape)
    rows, columns = _around(row, _ROWS, shape[-2]), _around(column, _COLUMNS, shape[-1])
    a, b, marks = (each[*outer][rows][:, columns] for each in (mine, right, wrong))
    pairs = [*zip(a[marks].tolist(), b[marks].tolist(), strict=True)]
    digits = next((n for n in range(2, 5) if all(_text(x, n) != _text(y, n) for x, y in pairs)), 5)

    def texts(window: Tensor) -> list[list[str]]:
        return [[_text(each, digits) for each in line] for line in window.tolist()]

    where = ", ".join(f"{name} {index}" for name, index in zip(names, outer, strict=False))
    caption = f"The {stage.what}" + (f" of {where}" if where else "")
    if len(shape) > 2 or wrong.shape != marks.shape:
        caption += f", out of {shape_text(shape)}"
    shown = None if yours is None else texts(a)
    return Comparison(
        caption, (names[-2], names[-1]), rows, columns, shown, texts(b), marks.tolist()
    )


def _around(centre: int, most: int, size: int) -> list[int]:
    start = max(0, min(centre - most // 2, size - most))
    return [*range(start, min(size, start + most))]


def _text(value: float, digits: int) -> str:
    if isinstance(value, int):
        return str(int(value)).replace("-", "−")
    if math.isnan(value):
        return "NaN"
    written = f"{value:.3g}" if abs(value) >= 1e4 or not value else f"{value:.{digits}f}"
    return written.replace("inf", "∞").replace("-", "−")
