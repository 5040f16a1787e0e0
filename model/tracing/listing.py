"""A listing is a function's source joined to the table that names each of its assignments."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from gptwalk.model.tracing.source import Assignment, SourceCode

Hook = Callable[[str, Any], Any]  # (step, value) -> the value to carry on with
Kind = Literal[
    "tokenize", "crop", "lookup", "add", "norm", "linear", "split", "scores", "mask", "softmax",
    "mix", "rotate", "activation", "multiply", "divide", "filter", "draw", "append",
    "inputs", "targets", "predict", "losses", "mean", "backward", "update", "reset",
    "operation",  # any other, in code that is not ours
]  # fmt: skip
# What a value is for, in any model. A step that no code asks for has none.
Role = Literal[
    "ids", "window", "token embedding", "position embedding", "attention norm", "turned keys",
    "scores", "masked scores", "attention weights", "blend", "attention update",
    "attention residual", "MLP update", "MLP residual", "final norm", "logits", "temperature",
    "top-k", "top-p", "probabilities", "drawn token", "weight update",
    "keys", "neurons", "router scores", "chosen experts", "experts' shares",
]  # fmt: skip
# "other": whatever the value holds for each token. "flat": it has no row for each token.
Axis = Literal[
    "id", "channel", "qkv", "head", "key", "neuron", "expert", "vocabulary", "other", "flat"
]  # fmt: skip


class HookPoint(NamedTuple):
    """One step at one layer, and so one value in the pass. `layer` is None outside the blocks."""

    step: str
    layer: int | None = None


@dataclass(frozen=True)
class Step:
    name: str
    variable: str
    kind: Kind  # the operation, which chooses the picture and the arithmetic
    axis: Axis  # what the columns are; the rows are token positions
    headline: str
    label: str  # a short name for the value
    role: Role | None = None
    minor: bool = False  # a scene's clicks pass over it
    in_each_head: bool = False  # it runs in every head, where heads are modules of their own

    @property
    def has_heads(self) -> bool:
        return self.axis in ("head", "key") or self.in_each_head

    @property
    def has_columns(self) -> bool:
        """Whether it is known what they stand for."""
        return self.axis not in ("other", "flat")


@dataclass(frozen=True)
class Call:
    """A line whose work is shown by another listing."""

    variable: str
    listing: Listing


@dataclass(frozen=True)
class Scheduled:
    step: Step
    per_block: bool


@dataclass(frozen=True)
class Placed(Scheduled):
    """A step where it stands in the listings."""

    listing: Listing
    assignment: Assignment
    callers: tuple[tuple[Listing, int], ...]  # the lines that are waiting for this one


class Listing:
    def __init__(
        self, function: Callable[..., Any], *table: Step | Call, loops_over_blocks: bool = False
    ) -> None:
        self.code, self.table = SourceCode(function), table
        self._loops_over_blocks = loops_over_blocks
        assigned = [assignment.variable for assignment in self.code.assignments]
        if assigned != [row.variable for row in table]:
            raise ValueError(f"{self.code.name} assigns {assigned}, and its table differs.")
        self._rows = list(zip(self.code.assignments, table, strict=True))
        labels = {(a.line, a.variable): row.name for a, row in self._rows if isinstance(row, Step)}
        self._calls = {
            assignment.callee: row.listing
            for assignment, row in self._rows
            if isinstance(row, Call) and assignment.callee in function.__globals__
        }
        self._bind = self.code.hooked(labels, [str(name) for name in self._calls])

    def bind(self, hook: Hook, each: Callable[[Any], Iterable[Any]] = iter) -> Callable[..., Any]:
        """The function with `hook` after each line, and in the listings that it calls by name."""
        return self._bind(hook, each, *(listing.bind(hook) for listing in self._calls.values()))

    def placed(
        self, callers: tuple[tuple[Listing, int], ...] = (), per_block: bool = False
    ) -> Iterator[Placed]:
        """Every step in running order, those of called listings included."""
        for assignment, row in self._rows:
            repeats = per_block or (self._loops_over_blocks and assignment.in_loop)
            if isinstance(row, Step):
                yield Placed(row, repeats, self, assignment, callers)
            else:
                yield from row.listing.placed((*callers, (self, assignment.line)), repeats)
