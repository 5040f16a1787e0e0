"""The chain rule for one cell: its gradient as a sum over the later cells that read it.

No line's derivative is written here. The lines run again with every other named value held still,
and autograd gives each reader's slope.
"""

from collections import Counter
from dataclasses import dataclass

import torch
from torch import Tensor

from gptwalk.model.analysis.arithmetic import Arithmetic, Operand, explain
from gptwalk.model.tracing.forward_pass import ForwardPass
from gptwalk.model.tracing.gradients import Gradients, joined
from gptwalk.model.tracing.listing import HookPoint
from gptwalk.model.tracing.tables import LOGITS
from gptwalk.model.tracing.tracer import Trace

_TERMS = 6  # listed for each reader


@dataclass(frozen=True)
class Term:
    head: int | None
    row: int
    col: int
    gradient: float  # of that cell
    slope: float  # how fast it moves with ours


@dataclass(frozen=True)
class Reader:
    """A later step, or one head of it where each head is a module."""

    step: str
    layer: int | None
    terms: list[Term]  # the largest first
    count: int  # of its cells whose slope is not 0
    total: float


def explain_gradient(
    trace: Trace, step: str, layer: int | None, head: int | None, row: int, col: int | None
) -> tuple[Arithmetic, list[Reader]]:
    """With no column given, explains the row's steepest cell. Its one operand is its value."""
    explain(trace, step, layer, head, row, col, with_operands=False)  # refuses a bad place
    head = head if trace.program.steps[step].step.has_heads else None
    slopes = trace.tensor(step, layer, head, slice(row, row + 1), gradient=True)[0]
    described, values = (
        trace.program.steps[step].step,
        trace.tensor(step, layer, head, slice(row, row + 1))[0],
    )
    if col is None:
        col = int(slopes[: row + 1 if described.axis == "key" else None].abs().argmax())
    operands = {"value": Operand([float(values[col])])}
    point = trace.program.point(step, layer)
    if point == LOGITS:
        operands["chance"] = Operand([float(values.softmax(0)[col])])
    found = Arithmetic(row, col, float(slopes[col]), operands, edited=False)
    return found, _readers(trace.forward, point, head, row, col)


def _readers(
    forward: ForwardPass, point: HookPoint, head: int | None, row: int, col: int
) -> list[Reader]:
    """Their totals add up to the cell's gradient. The logits have none but the loss."""
    if point == LOGITS:
        return []
    gradients, found = Gradients(forward), []
    for reader, heads, slopes in _slopes(forward, point, head, row, col):
        first = 0
        if reader == LOGITS:  # a row of them reads only its own token
            first, theirs = row, gradients.logits(slice(row, row + 1))
            slopes = (slopes[row : row + 1] if len(slopes) > 1 else slopes)[:, : theirs.shape[1]]
        else:
            theirs = gradients.value(reader)
            theirs = theirs[heads.start : heads.stop : heads.step] if heads else theirs
        places = slopes.nonzero(as_tuple=True)
        products = theirs[places].double() * slopes[places]
        terms = []
        for n in products.abs().topk(min(_TERMS, len(products))).indices.tolist():
            *which, r, c = at = tuple(int(axis[n]) for axis in places)
            own = heads[which[0]] if which else None
            terms.append(Term(own, first + r, c, float(theirs[at]), float(slopes[at])))
        found.append(Reader(*reader, terms, len(products), float(products.sum())))
    return [each for each in found if each.count] or found[:1]


@torch.inference_mode(False)
def _slopes(
    forward: ForwardPass, point: HookPoint, head: int | None, row: int, col: int
) -> list[tuple[HookPoint, range, Tensor]]:
    """Each reader, the heads that it covers, and the slope of each of its cells."""
    own: list[Tensor] = []
    read: list[tuple[HookPoint, int, Tensor]] = []
    parts: Counter[HookPoint] = Counter()

    def watch(at: HookPoint, value: Tensor) -> Tensor:
        if at == point:
            own.append(value.detach().clone().requires_grad_())
            return own[-1]
        if value.requires_grad:
            read.append((at, parts[at], value))
        parts[at] += 1
        return value.detach()

    forward.rerun(watch, _layers_around(forward, point), slice(row, row + 1))
    if not read:
        return []
    # The cell's gradient is linear in those of its readers, and the factors are the slopes.
    probes = [torch.zeros_like(value, requires_grad=True) for *_, value in read]
    values, total = [value for *_, value in read], forward.program.heads
    back = torch.autograd.grad(values, own, probes, create_graph=True, materialize_grads=True)
    cell = joined([*back], total)[(row, col) if head is None else (head, row, col)]
    slopes = torch.autograd.grad(cell, probes, materialize_grads=True)
    found = []
    for (at, part, _), each in zip(read, slopes, strict=True):
        span = total // parts[at]
        heads = (
            range(part * span, (part + 1) * span, span // each.shape[1])
            if each.ndim == 4
            else range(0)
        )
        found.append((at, heads, each[0].float().cpu()))
    return found


def _layers_around(forward: ForwardPass, point: HookPoint) -> range:
    """The blocks in which it is made and read."""
    program, layers = forward.program, forward.program.layers
    if point.layer is None:
        return range(1) if program.is_embedding(point) else range(layers, layers)
    return range(point.layer, min(layers, point.layer + 1 + (point in program.boundaries)))
