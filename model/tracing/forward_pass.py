"""Every value of one forward pass, on demand."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Container, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Self

from torch import Tensor

from gptwalk.model.assembly.language_model import LanguageModel
from gptwalk.model.tracing.edits import Edit
from gptwalk.model.tracing.listing import HookPoint
from gptwalk.model.tracing.program import Program
from gptwalk.model.tracing.tensor_cache import Held, TensorCache

# Takes a layer; its weights, some rows at a time, as (H, rows, the keys that those rows can see);
# and its values, (H, T, D).
Measure = Callable[[int, Iterator[tuple[slice, Tensor]], Tensor], Mapping[str, Tensor]]
# Takes a named step's value, with its batch axis, and gives the value to carry on with. Where
# each head is a module of its own, it is called for each.
Watch = Callable[[HookPoint, Tensor], Tensor]
_OUTLINES = ("outline", "gradients")  # each takes a whole pass to compute again


@dataclass(frozen=True)
class ForwardPass(ABC):
    starts_midway: ClassVar[bool]  # whether `rerun` can begin at any block
    model: LanguageModel
    program: Program
    window: tuple[int, ...]
    edits: tuple[Edit, ...]
    cache: TensorCache
    whole_below: int  # bytes
    pause: Callable[[], None]

    @property
    def has_run(self) -> bool:
        return self.cache.peek(self.key("outline")) is not None

    @property
    def points(self) -> list[HookPoint]:
        """Those that run for this text."""
        return list(self.program.inputs)

    def source(self, point: HookPoint) -> HookPoint:
        """The step whose value is read in this one's name: itself, unless it did not run."""
        return point

    @abstractmethod
    def value(self, point: HookPoint) -> Tensor:
        """(T, C), or (H, T, ·) for a step with heads. For logits, the last row alone."""

    @abstractmethod
    def logits(self, rows: slice) -> Tensor:
        """(rows, V). All the rows of a long pass would be hundreds of megabytes."""

    @abstractmethod
    def measure_attention(self, name: str, layer: int, measure: Measure) -> Mapping[str, Tensor]:
        """What `measure` makes of one block's attention, remembered under `name`."""

    @abstractmethod
    def read_out(self, stream: Tensor) -> Tensor:
        """The logits if `stream`, (any length, C), were what left the last block."""

    @abstractmethod
    def only(self, points: Container[HookPoint]) -> dict[HookPoint, Tensor]:
        """A few values, with their batch axis, from a run of their own that is not remembered."""

    @abstractmethod
    def rerun(self, watch: Watch, layers: range, rows: slice) -> None:
        """Run at least `layers` again under autograd, and after the last, the logits at `rows`."""

    def halfway(self, layer: int) -> Tensor:
        """The stream with a block's attention added, and not yet its MLP."""
        program = self.program
        if point := program.if_any("attention residual", layer):
            return self.value(point)
        if not (update := program.if_any("attention update", layer)):
            return self.finished(layer)
        is_added = program.if_any("MLP residual", layer) is not None  # both updates in one sum
        return self.value(update) + (self.value(program.boundaries[layer]) if is_added else 0)

    def finished(self, layer: int) -> Tensor:
        """The stream with both added."""
        program = self.program
        return self.value(program.if_any("MLP residual", layer) or program.boundaries[layer + 1])

    def remember[Key, Value: Held](
        self, part: Hashable, compute: Callable[[], Mapping[Key, Value]]
    ) -> Mapping[Key, Value]:
        def and_refresh() -> Mapping[Key, Value]:
            found = compute()
            for outline in _OUTLINES:  # so that the room for `found` is made elsewhere
                self.cache.peek(self.key(outline))
            return found

        return self.cache.get(self.key(part), and_refresh)

    def on(self, window: Sequence[int]) -> Self:
        """The pass that a patch borrows from: other tokens, and every edit but the patches."""
        edits = tuple(edit for edit in self.edits if edit.op != "patch")
        for edit in edits:
            edit.check(self.program, len(window))
        return replace(self, window=tuple(window), edits=edits)

    def borrow(self, edit: Edit, point: HookPoint) -> Tensor:
        assert edit.source is not None
        return self.on(self.model.encode(edit.source)).value(point)[None]

    def key(self, part: Hashable) -> Hashable:
        return self.program, self.window, self.edits, part
