"""Any recorded operation, shown truly: a corner of each operand, and where a move puts things."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby, product

import torch
from torch import Tensor

from gptwalk.model.recording.graph import carried, is_move
from gptwalk.model.recording.sources import Sources
from gptwalk.model.recording.tape import Value

_ROWS, _COLUMNS, _OPERANDS = 8, 24, 3
_BOXES, _RUNS = 6, 12


@dataclass(frozen=True)
class Corner:
    name: str
    shape: tuple[int, ...]
    index: str  # such as [0, :8, :24]
    by_token: bool  # whether its rows are the first tokens'
    values: list[list[float]]


@dataclass(frozen=True)
class Stretch:
    """Part of a row along the last axis. Its ends are shares of that axis."""

    box: int  # among all the leading axes together
    row: int
    start: float
    stop: float


@dataclass(frozen=True)
class Bar:
    at: Stretch
    token: int  # the position that its numbers came from
    owner: int | None  # the position that its place stands for, if it stands for one
    source: Stretch


@dataclass(frozen=True)
class Arrangement:
    boxes: int  # that are drawn
    rows: int
    by_token: bool
    bars: list[Bar]


@dataclass(frozen=True)
class Move:
    before: Arrangement
    after: Arrangement
    misplaced: float  # the share of all the numbers that land in another token's place


@dataclass(frozen=True)
class Operation:
    code: str
    operands: list[Corner]
    more: int  # operands that are left out
    result: Corner
    move: Move | None


def describe(sources: Sources, result: Value, trial: Value) -> Operation:
    """`trial` is the same result in the trial pass, which knows its axes and its names."""
    assert result.op is not None
    assert trial.op is not None
    pairs = [*zip(result.op.inputs, trial.op.inputs, strict=False)]
    operands = [_corner(sources.name_of(known), own.tensor, known.axes) for own, known in pairs]
    can_follow = is_move(trial.op) and len(pairs[0][1].axes) == 1
    return Operation(
        sources.code_of(sources.calls(trial.op)[0]) or trial.op.name,
        operands[:_OPERANDS],
        max(0, len(operands) - _OPERANDS),
        _corner(sources.name_of(trial), result.tensor, trial.axes),
        _move(result, pairs[0][1].axes[0], trial.axes) if can_follow else None,
    )


def _corner(name: str, tensor: Tensor, axes: tuple[int, ...]) -> Corner:
    """Rows along the tokens unless they are last, and the first of every other axis."""
    shape, every = tuple(tensor.shape), range(tensor.ndim)
    down = min(*axes[:1], tensor.ndim - 2, tensor.ndim)
    across = axes[1] if axes[1:] else tensor.ndim - 1
    kept = {axis: min(shape[axis], _ROWS if axis == down else _COLUMNS) for axis in every}
    index = [slice(kept[axis]) if axis in (down, across) else 0 for axis in every]
    values = torch.empty(0, 0)
    if tensor.numel():
        values = (tensor.real if tensor.is_complex() else tensor)[tuple(index)].float()
        values = values.reshape(kept.get(down, 1), -1)
    written = (
        "0" if each == 0 else ":" if kept[axis] == shape[axis] else f":{kept[axis]}"
        for axis, each in enumerate(index)
    )
    rounded = [[float(f"{each:.7g}") for each in row] for row in values.tolist()]
    return Corner(name, shape, f"[{', '.join(written)}]" if shape else "", down in axes, rounded)


def _move(result: Value, axis: int, axes: tuple[int, ...]) -> Move | None:
    assert result.op is not None
    shape = result.op.inputs[0].tensor.shape
    labels = torch.arange(shape.numel(), device=result.tensor.device).view(shape)
    moved = carried(labels, result.op)[result.part].cpu()
    if min(len(shape), moved.ndim) < 2 or len(axes) > 1 or not moved.numel():
        return None
    before = _arrangement(labels.cpu(), (axis,), shape, axis)
    after = _arrangement(moved, axes, shape, axis)
    wrong = _tokens(moved, shape, axis) != _owners(moved.shape, axes[0]) if axes else None
    misplaced = 0 if wrong is None else float(wrong.float().mean())
    return Move(before, after, misplaced) if before and after else None


def _tokens(labels: Tensor, shape: torch.Size, axis: int) -> Tensor:
    return labels // math.prod(shape[axis + 1 :]) % shape[axis]


def _owners(shape: torch.Size, axis: int) -> Tensor:
    return torch.arange(shape[axis]).view(-1, *[1] * (len(shape) - axis - 1)).expand(shape)


def _arrangement(
    labels: Tensor, axes: tuple[int, ...], shape: torch.Size, axis: int
) -> Arrangement | None:
    """`labels` count through the operand, which has `shape` and its tokens along `axis`."""
    owners = _owners(labels.shape, axes[0]) if axes else torch.full_like(labels, -1)
    width = _ROWS if axes == (labels.ndim - 1,) else None
    grids = [
        each.reshape(-1, *each.shape[-2:])[:_BOXES, :_ROWS, :width]
        for each in (labels, _tokens(labels, shape, axis), owners)
    ]
    boxes, rows, _ = grids[0].shape
    source_width = min(shape[-1], _ROWS) if axis == len(shape) - 1 else shape[-1]
    bars = []
    for box, row in product(range(boxes), range(rows)):
        runs = [*_runs(shape[-1], *(grid[box, row].tolist() for grid in grids))]
        if len(runs) > _RUNS:
            return None
        for start, stop, label, token, owner in runs:
            size, (line, first) = grids[0].shape[2], divmod(label, shape[-1])
            ends = first / source_width, (first + stop - start) / source_width
            source = Stretch(*divmod(line, shape[-2]), *ends)
            at = Stretch(box, row, start / size, stop / size)
            bars.append(Bar(at, token, None if owner < 0 else owner, source))
    return Arrangement(boxes, rows, axes == (labels.ndim - 2,), bars)


def _runs(
    width: int, labels: list[int], tokens: list[int], owners: list[int]
) -> Iterator[tuple[int, int, int, int, int]]:
    """The stretches that travel as one: start, stop, first label, token and owner."""

    def together(at: int) -> tuple[int, ...]:
        return labels[at] // width, tokens[at], owners[at]

    for (_, token, owner), run in groupby(range(len(labels)), together):
        places = [*run]
        yield places[0], places[-1] + 1, labels[places[0]], token, owner
