"""The learned numbers behind a step."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from gptwalk.model.base.errors import UserError
from gptwalk.model.tracing.listing import HookPoint
from gptwalk.model.tracing.program import Program
from gptwalk.model.tracing.tables import LOGITS


@dataclass(frozen=True)
class Parameters:
    weight: Tensor  # a table's rows, a norm's gain, or a matrix with a row for each output
    bias: Tensor | None


def parameters_of(program: Program, point: HookPoint, head: int | None = None) -> Parameters:
    """For q, k or v, only the rows of their shared matrix that make it, or one head of it.

    Heads that share their keys and values share these rows too.
    """
    is_split = program.steps[point.step].step.kind == "split"
    module = program.module(program.inputs[point][0] if is_split else point)
    named = {} if module is None else dict(module.named_parameters())
    found = {name.rpartition(".")[2]: value.detach().to_dense() for name, value in named.items()}
    if "weight" not in found:
        raise UserError(f"{point.step} has no learned weights.", param="step")
    if is_split:
        heads = range(program.heads) if head is None else [head]
        rows = [head_rows(program, point, each) for each in heads]
        found = {name: torch.cat([value[part] for part in rows]) for name, value in found.items()}
    elif head is not None and program.steps[point.step].step.axis == "head":
        found = {name: value.chunk(program.heads)[head] for name, value in found.items()}
    return Parameters(found["weight"], found.get("bias"))


def head_rows(program: Program, point: HookPoint, head: int) -> slice:
    """Where one head of q, k or v lies along qkv, and so among the rows of the matrix for it."""
    counts, part = program.head_counts, "qkv".index(program.steps[point.step].step.variable)
    size = program.columns(point.step, 0)
    first = (sum(counts[:part]) + head // (program.heads // counts[part])) * size
    return slice(first, first + size)


def levelling(norm: nn.Module | None, row: Tensor) -> tuple[Tensor | None, Tensor]:
    """The mean that a norm subtracts from `row`, if it does, and the spread that it divides by."""
    assert isinstance(norm, nn.LayerNorm | nn.RMSNorm)
    mean = row.mean() if isinstance(norm, nn.LayerNorm) else None
    centred = row if mean is None else row - mean
    return mean, (centred.square().mean() + (norm.eps or 0)).sqrt()


def nearest_rows(table: Tensor, row: int, count: int) -> list[tuple[int, float]]:
    """The other rows that point most nearly the same way, with their cosines."""
    lengths = table.norm(dim=1)
    cosines = table @ table[row] / (lengths * lengths[row]).clamp_min(1e-30)
    cosines[row] = -torch.inf
    best = cosines.topk(min(count, len(table) - 1))
    return list(zip(best.indices.tolist(), best.values.tolist(), strict=True))


def has_plain_ending(program: Program) -> bool:
    """Whether the way from the last block to the logits is a norm and a matrix, and no more."""
    return (program.kind(program.if_any("final norm")), program.kind(LOGITS)) == ("norm", "linear")
