"""A pass through a foreign network, recorded operation by operation.

A small pass is kept whole. A larger one keeps its named steps, and a long one only what the Map
reads. For any other value it runs again, as far as that value's block.
"""

from collections.abc import Callable, Container, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, partial

import torch
from torch import Tensor
from torch.autograd.graph import saved_tensors_hooks

from gptwalk.model.base.errors import UserError
from gptwalk.model.recording.graph import between
from gptwalk.model.recording.layouts import arranged
from gptwalk.model.recording.tape import Op, Recorder, Site, Value
from gptwalk.model.tracing.forward_pass import ForwardPass, Measure, Watch
from gptwalk.model.tracing.listing import HookPoint
from gptwalk.model.tracing.recorded_edits import Editor
from gptwalk.model.tracing.recorded_program import RecordedProgram, operation
from gptwalk.model.tracing.recorder import bands
from gptwalk.model.tracing.tables import LOGITS

_MOST_LOGITS = 2**24  # kept whole. Of more, only the last row is


class _EnoughError(Exception):
    """All that was wanted of a pass has run."""


@dataclass(frozen=True)
class _Kept:
    ops: Mapping[Site, Op]
    ran: Container[Site] = ()
    logits: Tensor = field(default_factory=lambda: torch.empty(0))  # (T, V), or the last row

    @cached_property
    def nbytes(self) -> int:
        values = (value for op in self.ops.values() for value in op.outputs)
        storages = [each.tensor.untyped_storage() for each in values]
        return self.logits.nbytes + sum({s.data_ptr(): s.nbytes() for s in storages}.values())

    def has(self, values: Iterable[Value]) -> bool:
        return all(operation(each).site in self.ops for each in values)

    def twin(self, value: Value) -> Value:
        return self.ops[operation(value).site].outputs[value.part]


@dataclass(frozen=True)
class RecordedPass(ForwardPass):
    starts_midway = False
    program: RecordedProgram

    @property
    def points(self) -> list[HookPoint]:
        ran, spots = self._outline().ran, self.program.spots
        return [
            point
            for point in self.program.inputs
            if point not in spots
            or (spots[point].found and self.source(point) == point)
            or all(
                operation(each).inside or operation(each).site in ran for each in spots[point].made
            )
        ]

    def source(self, point: HookPoint) -> HookPoint:
        """Some code skips the mask for one token, and its softmax then reads the scores."""
        if self.program.role(point.step) == "masked scores":
            op = self.program.spots[point].op
            if not op.inside and op.site not in self._outline().ran:
                return self.program.inputs[point][0]
        return point

    def value(self, point: HookPoint) -> Tensor:
        if (point := self.source(point)) == LOGITS:
            return self._outline().logits[-1:]
        return self._read(self._holding(point), point)

    def operation(self, point: HookPoint, head: int) -> tuple[Value, Value]:
        """The result of the expression that is lit: in this pass, and in the trial pass."""
        spot, kept = self.program.spots[point], self._holding(point)
        self._read(kept, point)
        made = spot.made if kept.has(spot.made) else spot.parts  # fewer experts may have run
        trial = made[min(head, len(made) - 1)]
        return kept.twin(trial), trial

    def logits(self, rows: slice) -> Tensor:
        kept, length = self._outline().logits, len(self.window)
        if len(kept) == length or rows.indices(length)[0] == length - 1:
            return kept[rows] if len(kept) == length else kept
        if self.program.boundaries:
            return self.read_out(self.value(self.program.boundaries[-1])[rows])
        return self.only([LOGITS])[LOGITS][0, rows]

    def measure_attention(self, name: str, layer: int, measure: Measure) -> Mapping[str, Tensor]:
        """A long pass runs once more, and each block is measured as it goes by."""
        program, spots = self.program, self.program.spots
        found: dict[int, Mapping[str, Tensor]] = {}
        blends = [program.at("blend", each) for each in range(program.layers)]

        def take(kept: _Kept, layer: int) -> Mapping[str, Tensor]:
            weights, values = (self._read(kept, each) for each in program.inputs[blends[layer]])
            weights = weights.to(self.model.device)
            rows = ((each, weights[:, each]) for each in bands(len(self.window)))
            return measure(layer, rows, values)

        def every_block() -> Mapping[str, Tensor]:
            ends = {operation(spots[each].parts[-1]).site: each.layer or 0 for each in blends}

            def after(op: Op) -> None:
                if op.site in ends:
                    found[ends[op.site]] = take(_Kept(recorder.ops), ends[op.site])
                    recorder.forget()
                if len(found) == len(ends):
                    raise _EnoughError

            read = [point for each in blends for point in (each, *program.inputs[each])]
            self._record(recorder := self._recorder(read, after))
            for other in found.keys() - {layer}:
                self.remember((name, other), partial(found.__getitem__, other))
            return found[layer]

        kept, weights = self._outline(), program.inputs[blends[layer]][0]
        is_kept = kept.has(spots[weights].parts)
        return self.remember((name, layer), partial(take, kept, layer) if is_kept else every_block)

    def read_out(self, stream: Tensor) -> Tensor:
        """By running the recorded operations again. Some have the trial pass's length built in."""
        try:
            return self._ending(stream)
        except RuntimeError:
            length = self.program.network.anatomy.graph.length
            padded = torch.cat([stream, stream[:1].expand(-len(stream) % length, -1)])
            return torch.cat([self._ending(each) for each in padded.split(length)])[: len(stream)]

    def only(self, points: Container[HookPoint]) -> dict[HookPoint, Tensor]:
        wanted = [point for point in self.program.spots if point in points]
        kept = self._run(wanted)
        return {point: self._read(kept, point)[None] for point in wanted}

    def rerun(self, watch: Watch, layers: range, rows: slice) -> None:
        is_partial = layers.stop < self.program.layers
        recorder = self._recorder((), self._until(layers.stop - 1 if is_partial else None), watch)
        recorder.with_gradients = True
        # Handing a value back after a line such as `relu_` overwrites what autograd has saved.
        with saved_tensors_hooks(
            lambda t: t.detach().clone() if t.requires_grad else t, lambda t: t
        ):
            self._record(recorder)

    def _until(self, layer: int | None) -> Callable[[Op], None]:
        """Ends a run after that block."""
        program = self.program
        end = None if layer is None else program.spots[program.boundaries[layer + 1]].op.site

        def after(op: Op) -> None:
            if op.site == end:
                raise _EnoughError

        return after

    def _outline(self) -> _Kept:
        def compute() -> dict[None, _Kept]:
            program, length = self.program, len(self.window)
            named = {p for p in program.spots if p.step in program.forward_steps} - {LOGITS}
            ends = {point for point in named if point.layer is None} | set(program.boundaries)
            choices = [  # each with the most values that it may take
                (set(program.spots) - {LOGITS}, self.whole_below // 96),
                (named, self.whole_below // 4),
                (ends | program.updates(), self.whole_below),
            ]
            fitting = (keep for keep, most in choices if program.values_in(keep, length) < most)
            return {None: self._run(next(fitting, ends))}

        return self.remember("outline", compute)[None]

    def _holding(self, point: HookPoint) -> _Kept:
        """If the outline lacks it, its block runs again, and the pass ends there."""
        spots, layer, kept = self.program.spots, point.layer, self._outline()

        def compute() -> dict[None, _Kept]:
            own = [each for each in spots if each.layer == layer]
            recorder = self._recorder(own, self._until(layer))
            self._record(recorder)
            return {None: _Kept(recorder.ops)}

        return kept if kept.has(spots[point].parts) else self.remember(layer, compute)[None]

    def _run(self, points: Iterable[HookPoint]) -> _Kept:
        recorder = self._recorder(points, lambda op: None)
        tape = self.program.network.runner.record(self.model.inputs(self.window)[0], recorder)
        logits = tape.logits[0, :, : self.model.tokenizer.size]
        logits = logits if logits.numel() <= _MOST_LOGITS else logits[-1:].clone()
        return _Kept(recorder.ops, recorder.ran - recorder.empty, logits.float().cpu())

    def _recorder(
        self, points: Iterable[HookPoint], after: Callable[[Op], None], watch: Watch | None = None
    ) -> Recorder:
        editor, spots = Editor(self, self.program, watch), self.program.spots
        sites = {site for point in (*points, *editor.points) for site in spots[point].sites}
        return Recorder(self.pause, sites, editor, after)

    def _record(self, recorder: Recorder) -> None:
        with suppress(_EnoughError):
            self.program.network.runner.record(self.model.inputs(self.window)[0], recorder)

    def _read(self, kept: _Kept, point: HookPoint) -> Tensor:
        spot = self.program.spots[point]
        if not kept.has(spot.parts):
            raise UserError(f"{point.step} does not run for this text.", param="step")
        heads = spot.found.heads if spot.found else 0
        parts = [(kept.twin(each).tensor, each.axes) for each in spot.parts]
        read = [
            arranged(tensor, axes, spot.layout, heads) if axes else tensor.reshape(1, -1)
            for tensor, axes in parts
        ]
        join = torch.stack if spot.layout == "rows" else torch.cat
        value = (join(read) if read[1:] else read[0]).float().cpu()
        return value[:, : self.model.tokenizer.size] if point == LOGITS else value

    def _ending(self, stream: Tensor) -> Tensor:
        program, editor = self.program, Editor(self, self.program)
        [end], [logits] = (program.spots[each].parts for each in (program.boundaries[-1], LOGITS))
        editor.held[program.boundaries[-1], 0] = stream = stream.to(end.tensor)
        [axis], others = end.axes, end.tensor.movedim(end.axes[0], 0).shape[1:]
        values = {end: stream.reshape(-1, *others).movedim(0, axis)}
        for op in between(end, logits):
            results = op.again(values)
            values |= zip(op.outputs, editor(op.site, results) or results, strict=True)
        found = arranged(values[logits], logits.axes, "rows")
        if found.shape != (len(stream), program.columns(LOGITS.step, 0)):
            raise RuntimeError("The ending fits only the trial pass.")
        return found[:, : self.model.tokenizer.size].float().cpu()
