"""Recognising a table, a matrix, a norm or a curve, by computing its result again.

Each comes back as one of torch's own modules around the model's real weights.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import torch
from torch import Tensor, nn

from gptwalk.model.parts.config import Activation
from gptwalk.model.parts.layers import ACTIVATIONS
from gptwalk.model.parts.rotary import Rotate
from gptwalk.model.recording.graph import (
    PRODUCTS,
    Graph,
    alike,
    between,
    moves_into,
    read,
    sources_of,
    upstream,
)
from gptwalk.model.recording.tape import Value


@dataclass(frozen=True, eq=False)
class Matrix:
    input: Value
    output: Value
    weight: Tensor  # a row for each output
    bias: Tensor | None

    def module(self) -> nn.Module:
        return linear(self.weight, self.bias)


def linear(weight: Tensor, bias: Tensor | None) -> nn.Module:
    return _holding(nn.Linear(1, 1, device="meta"), weight, bias)


def is_weighing(value: Value) -> bool:
    """Whether it is a product of live numbers with weights."""
    op = value.op
    return bool(op and op.name in PRODUCTS and len(sources_of(value)) == 1)


def matrix_behind(graph: Graph, value: Value) -> Matrix | None:
    """The matrix that made `value`, or the numbers that it rearranges."""
    return graph.once(_matrix_of, moves_into(value)[-1])


def _matrix_of(graph: Graph, output: Value) -> Matrix | None:
    made = output
    biases: list[Value] = []
    if output.op and output.op.name == "add" and len(sources_of(output)) == 1:
        biases, made = output.op.inputs, moves_into(sources_of(output)[0])[-1]
    if not (made.op and is_weighing(made)):
        return None
    [source] = sources_of(made)
    if len(source.axes) != 1 or len(output.axes) != 1:
        return None
    before, after = read(source, "rows"), read(output, "rows")
    constants = [each.tensor for each in (*made.op.inputs, *biases) if not each.live]
    bias = next((each for each in constants if each.shape == after.shape[1:]), None)
    for weight in (w for each in constants if each.ndim == 2 for w in (each, each.T)):
        if weight.shape == (after.shape[1], before.shape[1]):
            found = Matrix(alike(source, "rows")[-1], output, weight, bias)
            if graph.close(found.module()(before), after):
                return found
    return None


def halves_of(matrix: Matrix, neurons: Value) -> list[Matrix]:
    """The two matrices in it, if it makes an MLP's gates and its neurons side by side."""
    found, whole = [], read(matrix.output, "rows")
    pieces = [value for op in between(matrix.output, neurons) for value in op.outputs]
    for rows in (slice(whole.shape[1] // 2), slice(whole.shape[1] // 2, None)):
        same = (e for e in pieces if len(e.axes) == 1 and read(e, "rows").equal(whole[:, rows]))
        if half := next(same, None):
            bias = None if matrix.bias is None else matrix.bias[rows]
            found.append(Matrix(matrix.input, half, matrix.weight[rows], bias))
    return found if len(found) == 2 else []


def table_behind(graph: Graph, value: Value, rows: Tensor) -> nn.Module | None:
    """The learned table whose `rows` it is."""
    wanted = read(value, "rows")
    for each in upstream([value], lambda each: True):
        if isinstance(each.tensor, nn.Parameter) and each.tensor.shape[-1:] == wanted.shape[1:]:
            table = each.tensor.detach().reshape(-1, wanted.shape[1])
            if len(table) > rows.max() and graph.close(table[rows].float(), wanted):
                return nn.Embedding.from_pretrained(table.float())  # type: ignore[no-any-return]
    return None


def norm_between(graph: Graph, before: Value, after: Value) -> nn.Module | None:
    ops, rows, wanted = between(before, after), read(before, "rows"), read(after, "rows")
    if rows.shape != wanted.shape or any(op.name in PRODUCTS for op in ops):
        return None
    width = rows.shape[1]
    constants = [each.tensor for op in ops for each in op.inputs if not each.live]
    learned = [each.flatten() for each in constants if each.numel() == width]
    if len(learned) > 2:  # two norms in a row
        return None
    gain, bias, *_ = *learned, None, None
    gain = rows.new_ones(width) if gain is None else gain
    given = [each for op in ops for each in (*op.args, *op.kwargs.values())]
    small = [each for each in given if isinstance(each, float) and 0 < each < 0.1]

    def candidates() -> Iterator[nn.Module]:
        for eps, kind in product([*small, torch.finfo().eps], (nn.LayerNorm, nn.RMSNorm)):
            if kind is nn.LayerNorm or bias is None:
                yield _holding(kind(width, eps, device="meta"), gain, bias)

    return next((each for each in candidates() if graph.close(each(rows), wanted)), None)


def curve_between(graph: Graph, before: Value, after: Value) -> Activation | None:
    rows, wanted = read(before, "rows"), read(after, "rows")
    if rows.shape != wanted.shape:
        return None
    bent = {name: make()(rows) for name, make in ACTIVATIONS.items()}
    best = min(bent, key=lambda name: float((bent[name] - wanted).abs().max()))
    return best if graph.close(bent[best], wanted) else None


def turning_between(graph: Graph, before: Tensor, after: Tensor) -> nn.Module | None:
    """Both are (H, T, D). Only channels that pair and turn as the Llama listing's do."""
    size = before.shape[-1]
    if size < 4 or size % 2:
        return None
    pairs = [torch.complex(*each[:, 1, 1 :: size // 2].unbind(-1)) for each in (before, after)]
    speed = float((pairs[1] * pairs[0].conj()).sum().angle())  # the second pair's
    if not 0 < speed < 1:
        return None
    base = math.exp(min(-math.log(speed) * size / 2, 40))
    turn = Rotate(float(f"{base:.3g}"))
    positions = torch.arange(before.shape[1], device=before.device)[None]
    return turn if graph.close(turn(before[None], positions)[0], after) else None


def _holding(module: nn.Module, weight: Tensor, bias: Tensor | None) -> nn.Module:
    module.weight = nn.Parameter(weight.detach().float(), requires_grad=False)
    if hasattr(module, "bias"):
        learned = None if bias is None else nn.Parameter(bias.detach().float(), requires_grad=False)
        module.register_parameter("bias", learned)
    return module
