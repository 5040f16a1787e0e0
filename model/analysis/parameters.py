"""The learned numbers behind a step."""

from dataclasses import dataclass

import torch
from torch import Tensor

from gptwalk.model.errors import UserError
from gptwalk.model.tracing.program import Program, Site


@dataclass(frozen=True)
class Parameters:
    weight: Tensor  # a table's rows, a norm's gain, or a matrix with a row for each output
    bias: Tensor | None


def parameters_of(program: Program, site: Site, head: int | None = None) -> Parameters:
    """For q, k or v, only the rows of their shared matrix that make it, or one head of it."""
    module = program.module(site)
    named = {} if module is None else dict(module.named_parameters())
    found = {name.rpartition(".")[2]: value.detach() for name, value in named.items()}
    if "weight" not in found:
        raise UserError(f"{site.step} has no learned weights.", param="step")
    placed = program.steps[site.step]
    if placed.step.axis == "head":
        parts = sum(a.line == placed.assignment.line for a in placed.listing.source.assignments)
        for name, value in found.items():
            part = value.chunk(parts)[placed.assignment.part]
            found[name] = part if head is None else part.chunk(program.heads)[head]
    return Parameters(found["weight"], found.get("bias"))


def nearest_rows(table: Tensor, row: int, count: int) -> list[tuple[int, float]]:
    """The other rows that point most nearly the same way, with their cosines."""
    lengths = table.norm(dim=1)
    cosines = table @ table[row] / (lengths * lengths[row]).clamp_min(1e-30)
    cosines[row] = -torch.inf
    best = cosines.topk(min(count, len(table) - 1))
    return list(zip(best.indices.tolist(), best.values.tolist(), strict=True))
