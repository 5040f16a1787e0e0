"""Changing a value in mid-pass. An edit is a hook that hands back something else."""

from dataclasses import dataclass
from typing import Literal

from torch import Tensor

from gptwalk.model.errors import UserError
from gptwalk.model.tracing.program import Program, Site


@dataclass(frozen=True)
class Edit:
    op: Literal["zero"]
    step: str
    layer: int | None = None  # None: every layer
    head: int | None = None  # None: every head

    def check(self, program: Program) -> None:
        placed = program.find(self.step, self.layer, self.head)
        problem = None
        if self.op != "zero":
            problem = f"{self.op!r} is not an edit. Use 'zero'."
        elif self.step not in program.forward_steps:
            problem = f"{self.step} cannot be edited: it is not a line of the forward pass."
        elif self.layer is not None and not placed.per_block:
            problem = f"{self.step} runs once, outside the blocks. Leave `layer` out."
        elif self.head is not None and not placed.step.has_heads:
            problem = f"{self.step} is not split into heads. Leave `head` out."
        if problem:
            raise UserError(problem, param="edits")

    def touches(self, site: Site, head: int | None = None) -> bool:
        same_head = None in (head, self.head) or head == self.head
        return self.step == site.step and self.layer in (None, site.layer) and same_head

    def apply(self, value: Tensor) -> Tensor:
        edited = value.clone()
        edited[:, slice(None) if self.head is None else self.head] = 0
        return edited
