"""Running the hooked `forward` once, whole or in part, and keeping some of what it computes."""

from collections.abc import Callable, Container, Iterator, Sequence
from dataclasses import dataclass, field

import torch
from torch import Tensor

from gptwalk.model.assembly.networks import predicting
from gptwalk.model.attention import BlockLike, attention
from gptwalk.model.parts.kv_cache import KVCache
from gptwalk.model.tracing.edits import Edit
from gptwalk.model.tracing.forward_pass import Watch
from gptwalk.model.tracing.listed_program import ListedProgram
from gptwalk.model.tracing.listing import HookPoint
from gptwalk.model.tracing.tables import ATTENTION

BAND = 96  # queries at a time: the T × T matrices of a band then stay in the processor's cache
ATTENTION_STEPS = [placed.step.name for placed in ATTENTION.placed()]


def bands(length: int) -> list[slice]:
    return [slice(start, min(start + BAND, length)) for start in range(0, length, BAND)]


@dataclass
class Recorder:
    program: ListedProgram
    edits: Sequence[Edit]
    keep: Container[HookPoint]
    layers: range  # the blocks to run
    stream: Tensor | None = None  # if given, enters the first of them in place of the embeddings
    pause: Callable[[], None] = lambda: None  # may run other work, or raise to abandon the run
    borrow: Callable[[Edit, HookPoint], Tensor] | None = None  # finds a patch's values
    past: KVCache | None = None  # if the tokens that run follow others
    watch: Watch | None = None  # if given, the run is under autograd
    kept: dict[HookPoint, Tensor] = field(default_factory=dict)
    _layer: int | None = None
    _latest: dict[str, Tensor] = field(default_factory=dict)  # by variable
    _entered: Tensor | None = None  # the stream, as it entered the running block

    def run(self, ids: Tensor, positions: Tensor, rows: slice) -> dict[HookPoint, Tensor]:
        """The kept values, on the CPU. Logits are computed at `rows` only."""
        forward = self.program.forward.bind(self._hook, self._each_block)
        with torch.inference_mode(self.watch is None):
            forward(predicting(self.program.network, rows), ids, positions, self._attend)
        return self.kept

    def _hook(self, step: str, value: Tensor) -> Tensor:
        self.pause()
        point = HookPoint(step, self._layer)
        if self.stream is not None and point == self.program.boundaries[0]:
            value = self.stream.to(value.device)
        else:
            for edit in self.edits:
                if edit.touches(point):
                    self.pause()
                    value = edit.apply(value, self._replacement(edit, point, value))
            if point in self.keep:
                self.kept[point] = value.cpu()  # safe to share: no line of a listing works in place
        if self.watch:
            value = self.watch(point, value)
        self._latest[self.program.steps[step].step.variable] = value
        return value

    def _replacement(self, edit: Edit, point: HookPoint, value: Tensor) -> Tensor | float:
        reads = self.program.steps[point.step].assignment.reads
        match edit.op:
            case "zero" | "set":
                return edit.value or 0.0
            case "skip" | "drop_residual":  # a function's argument, or a sum's second term
                return [self._latest[name] for name in reads if name in self._latest][-1]
            case "unscale":
                return value / self.program.scale(point.layer or 0)
            case "skip_block":
                assert self._entered is not None
                return self._entered
            case "patch":
                assert self.borrow is not None
                return self.borrow(edit, point)

    def _each_block(self, blocks: Sequence[BlockLike]) -> Iterator[BlockLike]:
        for layer in self.layers:
            self._layer = layer
            stream = self.program.steps[self.program.boundaries[0].step].step.variable
            self._entered = self._latest[stream]
            yield blocks[layer]
        self._layer = None

    def _attend(self, block: BlockLike, q: Tensor, k: Tensor, v: Tensor) -> Tensor:
        if self.past:
            k, v = self.past.extend(block.index, k, v)
        points = [HookPoint(step, self._layer) for step in ATTENTION_STEPS]
        watched = any(s in self.keep or any(e.touches(s) for e in self.edits) for s in points)
        attend = ATTENTION.bind(self._hook) if watched or self.watch else self._attend_in_bands
        return attend(block, q, k, v)

    def _attend_in_bands(self, block: BlockLike, q: Tensor, k: Tensor, v: Tensor) -> Tensor:
        """The spelled-out listing, a few queries at a time and without the keys in their future."""
        past, mixed = k.shape[2] - q.shape[2], []
        for rows in bands(q.shape[2]):
            self.pause()
            seen = slice(past + rows.stop)
            mixed.append(attention(block, q[:, :, rows], k[:, :, seen], v[:, :, seen]))
        return torch.cat(mixed, dim=2)
