"""The learned numbers behind a step."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from gptwalk.model.errors import UserError
from gptwalk.model.layers import GroupedHeads, SplitHeads
from gptwalk.model.tracing.program import Program, Site


@dataclass(frozen=True)
class Parameters:
    weight: Tensor  # a table's rows, a norm's gain, or a matrix with a row for each output
    bias: Tensor | None


def parameters_of(program: Program, site: Site, head: int | None = None) -> Parameters:
    """For q, k or v, only the rows of their shared matrix that make it, or one head of it.

    Heads that share their keys and values share these rows too.
    """
    module = program.module(site)
    named = {} if module is None else dict(module.named_parameters())
    found = {name.rpartition(".")[2]: value.detach() for name, value in named.items()}
    if "weight" not in found:
        raise UserError(f"{site.step} has no learned weights.", param="step")
    if isinstance(module, SplitHeads | GroupedHeads):
        counts, part = module.counts, program.steps[site.step].assignment.part
        group = program.heads // counts[part]
        for name, value in found.items():
            own = value.unflatten(0, (sum(counts), -1)).split_with_sizes(counts)[part]
            found[name] = (
                own.repeat_interleave(group, 0).flatten(0, 1)
                if head is None
                else own[head // group]
            )
    return Parameters(found["weight"], found.get("bias"))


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
