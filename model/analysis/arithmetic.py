"""Where one number came from: the operands of a single cell, and the cells that they came from.

Operands are read from the trace and the weights, and the value is the cell itself. Nothing is
computed afresh but the summaries that a line uses without keeping, such as a row's mean.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from gptwalk.model.analysis.parameters import head_rows, levelling, parameters_of
from gptwalk.model.base.errors import UserError, check_index
from gptwalk.model.parts.rotary import Rotate, speeds
from gptwalk.model.tracing.listing import HookPoint, Kind
from gptwalk.model.tracing.tables import LOGITS
from gptwalk.model.tracing.tracer import Trace


@dataclass(frozen=True)
class Origin:
    """A cell of an earlier step. A None row or column means all of them."""

    step: str
    layer: int | None
    head: int | None
    row: int | None
    col: int | None


@dataclass(frozen=True)
class Operand:
    values: list[float]
    origin: Origin | None = None  # None for learned weights, settings and summaries


Operands = dict[str, Operand]


@dataclass(frozen=True)
class Arithmetic:
    row: int
    col: int
    value: float
    operands: Operands
    edited: bool  # if so an edit replaced the line's result, and there are no operands


@dataclass(frozen=True)
class _Cell:
    trace: Trace
    point: HookPoint
    head: int | None
    row: int
    col: int

    def read(self, which: int | HookPoint, row: int | None, col: int | None) -> Operand:
        """A cell, row or column of one of the line's inputs."""
        program = self.trace.program
        point = which if isinstance(which, HookPoint) else program.inputs[self.point][which]
        head = self.head if program.steps[point.step].step.has_heads else None
        if point == LOGITS:  # the sampler's only row is the pass's last
            row = len(self.trace.forward.window) - 1
        values = self.trace.tensor(*point, head, _one_or_all(row), _one_or_all(col))
        return Operand(values.flatten().tolist(), Origin(*point, head, row, col))


def explain(
    trace: Trace,
    step: str,
    layer: int | None,
    head: int | None,
    row: int,
    col: int | None,
    with_operands: bool = True,
) -> Arithmetic:
    """With no column given, explains the row's most notable cell."""
    point = trace.program.point(step, layer, head)
    described = trace.program.steps[step].step
    if described.has_heads and head is None:
        raise UserError(f"{step} needs a head.", param="head")
    head = head if described.has_heads else None
    height, width = trace.size(*point, head)
    if not width:
        raise UserError(f"{step} gets no token of this text.", param="step")
    check_index("row", row, height)
    check_index("col", col, width)
    values = trace.tensor(*point, head, _one_or_all(row))[0]
    if col is None and described.axis == "key":
        # Follow one key through all of attention, passing over the first token's idle weight.
        weights = trace.tensor(*trace.program.at("attention weights", layer), head)[row]
        col = int(weights[1 : row + 1].argmax()) + 1 if row else 0
    elif col is None and described.kind == "rotate":  # the largest values hardly turn
        before = trace.tensor(*trace.program.inputs[point][0], head, _one_or_all(row))[0]
        col = int((values - before).abs().argmax())
    elif col is None:
        col = int((values if described.axis in ("vocabulary", "neuron") else values.abs()).argmax())
    edited = any(edit.touches(point, head, row, col) for edit in trace.forward.edits)
    edited |= described.role == "drawn token" and trace.around[step] != trace.drawn
    cell = _Cell(trace, point, head, row, col)
    operands = _OPERANDS[described.kind](cell) if with_operands and not edited else {}
    return Arithmetic(row, col, float(values[col]), operands, edited)


def _one_or_all(index: int | None) -> slice:
    return slice(None) if index is None else slice(index, index + 1)


def _plain(values: Tensor | float) -> Operand:
    return Operand(values.flatten().tolist() if isinstance(values, Tensor) else [values])


def _lookup(cell: _Cell) -> Operands:
    by_token = bool(cell.trace.program.inputs[cell.point])
    index = (
        cell.read(cell.trace.program.at("window"), cell.row, 0) if by_token else _plain(cell.row)
    )
    table = parameters_of(cell.trace.program, cell.point).weight
    return {"index": index, "row": _plain(table[int(index.values[0])])}


def _norm(cell: _Cell) -> Operands:
    row = cell.read(0, cell.row, None)
    module = cell.trace.program.module(cell.point)
    mean, spread = levelling(module, torch.tensor(row.values, dtype=torch.float64))
    learned = parameters_of(cell.trace.program, cell.point)
    return {
        "input": row,
        **({} if mean is None else {"mean": _plain(mean)}),
        "spread": _plain(spread),
        "gain": _plain(learned.weight),
        **({} if learned.bias is None else {"bias": _plain(learned.bias)}),
    }


def _linear(cell: _Cell) -> Operands:
    learned = parameters_of(cell.trace.program, cell.point, cell.head)
    return {
        "input": cell.read(0, cell.row, None),
        "weights": _plain(learned.weight[cell.col]),
        **({} if learned.bias is None else {"bias": _plain(learned.bias[cell.col])}),
    }


def _split(cell: _Cell) -> Operands:
    """The cell of qkv that it is, and the operands that made that one."""
    program = cell.trace.program
    [qkv], first = program.inputs[cell.point], head_rows(program, cell.point, cell.head or 0).start
    joined = replace(cell, point=qkv, head=None, col=first + cell.col)
    edited = any(edit.touches(qkv, None, cell.row, joined.col) for edit in cell.trace.forward.edits)
    return {"joined": cell.read(0, cell.row, joined.col), **({} if edited else _linear(joined))}


def _rotate(cell: _Cell) -> Operands:
    """The pair becomes (first cos − second sin, first sin + second cos)."""
    row, module = cell.read(0, cell.row, None), cell.trace.program.module(cell.point)
    assert isinstance(module, Rotate)
    size = len(row.values)
    half, pair = size // 2, cell.col % (size // 2)
    each_pair = speeds(size, module.base)
    return {
        "input": row,
        "first": cell.read(0, cell.row, pair),
        "second": cell.read(0, cell.row, pair + half),
        "partner": _plain((cell.col + half) % size),
        "position": _plain(cell.row),
        "angle": _plain(cell.row * each_pair[pair]),
        "speeds": _plain(each_pair),
    }


def _scores(cell: _Cell) -> Operands:
    scale = cell.trace.program.scale(cell.point.layer or 0)
    q, k = cell.read(0, cell.row, None), cell.read(1, cell.col, None)
    return {"query": q, "key": k, "scale": _plain(scale)}


def _softmax(cell: _Cell) -> Operands:
    source = cell.trace.program.inputs[cell.point][0]
    row = cell.trace.tensor(*source, cell.head, _one_or_all(cell.row)).double()
    # Subtracting the largest score changes no share, and keeps exp from overflowing.
    total = (row - row.max()).exp().sum()
    return {**_same_cell(cell), "largest": _plain(row.max()), "total": _plain(total)}


def _filter(cell: _Cell) -> Operands:
    source = cell.trace.program.inputs[cell.point][0]
    logits = cell.trace.tensor(*source)[0]
    ahead = logits > logits[cell.col]
    return {
        **_same_cell(cell),
        "tokens_ahead": _plain(ahead.sum()),
        "share_ahead": _plain(logits.softmax(0)[ahead].sum()),
    }


def _same_cell(cell: _Cell) -> Operands:
    return {"input": cell.read(0, cell.row, cell.col)}


def _both_sides(cell: _Cell) -> Operands:
    return {"left": cell.read(0, cell.row, cell.col), "right": cell.read(1, cell.row, cell.col)}


def _copied_id(cell: _Cell) -> Operands:
    ids, window = cell.trace.ids, cell.trace.forward.window
    is_window = cell.trace.program.role(cell.point.step) == "window"
    row = cell.row + (len(ids) - len(window) if is_window else 0)
    return {"input": cell.read(1, 0, 0) if row == len(ids) else cell.read(0, row, 0)}


_OPERANDS: dict[Kind, Callable[[_Cell], Operands]] = {
    "tokenize": lambda cell: {},
    "crop": _copied_id,
    "lookup": _lookup,
    "add": _both_sides,
    "multiply": _both_sides,
    "rotate": _rotate,
    "norm": _norm,
    "linear": _linear,
    "split": _split,
    "scores": _scores,
    "mask": _same_cell,
    "softmax": _softmax,
    "mix": lambda cell: {
        "weights": cell.read(0, cell.row, None),
        "values": cell.read(1, None, cell.col),
    },
    "activation": _same_cell,
    "divide": lambda cell: {
        **_same_cell(cell),
        "temperature": _plain(cell.trace.settings.temperature),
    },
    "filter": _filter,
    "draw": lambda cell: {"number": _plain(cell.trace.settings.dice(len(cell.trace.ids)).random())},
    "append": _copied_id,
    "operation": lambda cell: {},
}
