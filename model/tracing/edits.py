"""Changing a value in mid-pass. An edit is a hook that hands back something else."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, get_args

from torch import Tensor

from gptwalk.model.base.errors import UserError, check_index
from gptwalk.model.tracing.listing import HookPoint
from gptwalk.model.tracing.program import Program
from gptwalk.model.tracing.tables import STEP_OF

Op = Literal["zero", "skip", "unscale", "drop_residual", "skip_block", "set", "patch"]
_AFTER_THE_MASK = (STEP_OF["masked scores"], STEP_OF["attention weights"])
_SKIPPABLE = ("mask", "norm", "rotate", "activation")
_OPTIONAL = ("masked scores", "attention norm", "turned keys")  # however they are computed
# The fields that an op needs, and those that it may have, besides `step` and `layer`.
_FIELDS: dict[Op, tuple[set[str], set[str]]] = {
    "zero": (set(), {"head", "row"}),
    "skip": (set(), {"head"}),
    "unscale": (set(), {"head"}),
    "drop_residual": (set(), set()),
    "skip_block": (set(), set()),
    "set": ({"row", "col", "value"}, {"head"}),
    "patch": ({"source"}, {"head", "row"}),
}


@dataclass(frozen=True)
class Edit:
    op: Op
    step: str
    layer: int | None = None  # None: every layer
    head: int | None = None  # None: every head
    row: int | None = None  # None: every position
    col: int | None = None
    value: float | None = None
    source: str | Sequence[int] | None = None  # the prompt that a patch takes its values from

    def __post_init__(self) -> None:
        if not isinstance(self.source, str | None):
            object.__setattr__(self, "source", tuple(self.source))  # edits are keys of caches

    @property
    def reads_ahead(self) -> bool:
        """Whether it can let a token see the tokens after it."""
        return self.op != "patch" and self.step in _AFTER_THE_MASK

    def check(self, program: Program, length: int) -> None:
        """Refuse an edit that would fail, or do nothing, in a pass of `length` tokens."""
        if problem := self._problem(program):
            raise UserError(problem, param="edits")
        try:
            check_index("row", self.row, length)
            check_index("col", self.col, program.columns(self.step, length))
        except UserError as error:
            raise UserError(f"In the edit of {self.step}, {error}", param="edits") from None

    def touches(
        self,
        point: HookPoint,
        head: int | None = None,
        row: int | None = None,
        col: int | None = None,
    ) -> bool:
        """None, on either side, stands for all."""
        places = zip((point.layer, head, row, col), self._place, strict=True)
        return self.step == point.step and all(a is None or b in (None, a) for a, b in places)

    def apply(self, value: Tensor, replacement: Tensor | float) -> Tensor:
        """`value` with `replacement` in the edited part. Text that grew is not patched."""
        edited = value.clone()
        _, head, row, col = (slice(None) if at is None else at for at in self._place)
        part = (..., head, row, col) if value.ndim == 4 else (..., row, col)
        if isinstance(replacement, Tensor):
            rows, cols = replacement.shape[-2:]
            edited[..., :rows, :cols][part] = replacement.to(value.device)[part]
        else:
            edited[part] = replacement
        return edited

    @property
    def _place(self) -> tuple[int | None, ...]:
        return self.layer, self.head, self.row, self.col

    def _problem(self, program: Program) -> str | None:
        placed, op, step = program.find(self.step, self.layer, self.head), self.op, self.step
        if op not in _FIELDS:
            return f"{op!r} is not an edit. Use one of {', '.join(get_args(Op))}."
        if step not in program.forward_steps:
            return f"{step} cannot be edited: it is not a named step of the forward pass."
        if self.layer is not None and not placed.per_block:
            return f"{step} runs once, outside the blocks. Leave `layer` out."
        if self.head is not None and not placed.step.has_heads:
            return f"{step} is not split into heads. Leave `head` out."
        needed, optional = _FIELDS[op]
        fields = ("head", "row", "col", "value", "source")
        given = {name for name in fields if getattr(self, name) is not None}
        if odd := sorted((given - optional) ^ needed):
            return f"A {op} edit {'needs' if odd[0] in needed else 'takes no'} `{odd[0]}`."
        if self.value is not None and not (abs(self.value) < 3e38 or math.isinf(self.value)):
            return f"{self.value} is not a float32. Give a smaller number, or an infinity."
        if step not in (fitting := self._fitting_steps(program)):
            return f"This {op} edit fits {', '.join(fitting) or 'no step here'}, not {step}."
        return None

    def _fitting_steps(self, program: Program) -> list[str]:
        kinds = {name: placed.step.kind for name, placed in program.steps.items()}
        order, ends = [point.step for point in program.inputs], program.boundaries
        inside = [name for name, placed in program.steps.items() if placed.per_block]
        match self.op:
            case "skip":
                return [n for n in kinds if kinds[n] in _SKIPPABLE or program.role(n) in _OPTIONAL]
            case "unscale":
                return [name for name in kinds if kinds[name] == "scores"]
            case "drop_residual":
                return [name for name in inside if kinds[name] == "add"]
            case "skip_block":
                return [*dict.fromkeys(end.step for end in ends[1:])]
            case "zero" if self.row is None:
                return order
        # Lines after the blocks compute only the rows that are asked for, so `row` cannot apply.
        before = order[: order.index(ends[0].step) + 1] if ends else []
        return [name for name in before + inside if name in program.forward_steps]
