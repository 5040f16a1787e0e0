"""A pass through a foreign network, recorded operation by operation.

A short pass is kept whole. A long one keeps what the Map reads, and runs again for the rest.
"""

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import batched

import torch
from torch import Tensor

from gptwalk.model.base.errors import UserError
from gptwalk.model.recording.graph import between
from gptwalk.model.recording.layouts import arranged, restored
from gptwalk.model.recording.tape import Op, Recorder, Site, Value
from gptwalk.model.tracing.edits import Edit
from gptwalk.model.tracing.forward_pass import ForwardPass
from gptwalk.model.tracing.listing import HookPoint
from gptwalk.model.tracing.recorded_program import RecordedProgram, operation
from gptwalk.model.tracing.recorder import bands
from gptwalk.model.tracing.tables import LOGITS

_MOST_LOGITS = 2**24  # kept whole. Of more, only the last row is
_WEIGHTS_AT_ONCE = 2**25  # of attention, from one run of a long pass


@dataclass(frozen=True)
class _Kept:
    ops: Mapping[Site, Op]
    ran: Container[Site]
    logits: Tensor  # (T, V), or the last row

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
    program: RecordedProgram

    @property
    def points(self) -> list[HookPoint]:
        ran, spots = self._outline().ran, self.program.spots
        return [
            point
            for point in self.program.inputs
            if point not in spots
            or spots[point].found
            or all(
                operation(each).inside or operation(each).site in ran for each in spots[point].made
            )
        ]

    def value(self, point: HookPoint) -> Tensor:
        if point == LOGITS:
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

    def attention(self, layer: int) -> Iterator[tuple[slice, Tensor]]:
        program, length = self.program, len(self.window)
        point, kept = program.at("attention weights", layer), self._outline()
        if not kept.has(program.spots[point].parts):
            count = max(1, _WEIGHTS_AT_ONCE // (program.heads * length**2))
            group = next(
                each
                for each in batched(range(program.layers), count, strict=False)
                if layer in each
            )
            kept = self._keep(group, [program.at("attention weights", each) for each in group])
        weights = self._read(kept, point).to(self.model.device)
        yield from ((rows, weights[:, rows]) for rows in bands(length))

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

    def _outline(self) -> _Kept:
        def compute() -> dict[None, _Kept]:
            program, length = self.program, len(self.window)
            keep = set(program.spots)
            if program.values_in(keep - {LOGITS}, length) * 4 >= self.whole_below:
                keep = {p for p in keep if p.layer is None and p.step in program.forward_steps}
                keep |= set(program.boundaries)
                main = program.main_values()
                if program.values_in(main, length) < self.whole_below // 2:
                    keep |= main
            return {None: self._run(keep - {LOGITS})}

        return self.remember("outline", compute)[None]

    def _holding(self, point: HookPoint) -> _Kept:
        spots, kept = self.program.spots, self._outline()
        if not kept.has(spots[point].parts):
            kept = self._keep(point.layer, [each for each in spots if each.layer == point.layer])
        return kept

    def _keep(self, name: object, points: list[HookPoint]) -> _Kept:
        return self.remember(("part", name), lambda: {None: self._run(points)})[None]

    def _run(self, points: Iterable[HookPoint]) -> _Kept:
        editor, spots = _Editor(self), self.program.spots
        sites = {site for point in (*points, *editor.points) for site in spots[point].sites()}
        recorder = Recorder(self.pause, sites, editor)
        tape = self.program.network.runner.record(self.model.inputs(self.window)[0], recorder)
        logits = tape.logits[0, :, : self.model.tokenizer.size]
        logits = logits if logits.numel() <= _MOST_LOGITS else logits[-1:].clone()
        return _Kept(recorder.ops, recorder.ran, logits.float().cpu())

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
        program, editor = self.program, _Editor(self)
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


class _Editor:
    """Makes a pass's edits, as each operation that they touch gives its result."""

    def __init__(self, forward: RecordedPass) -> None:
        self._forward, program = forward, forward.program
        self._program = program
        self._edits = {
            point: edits
            for point in (program.spots if forward.edits else ())
            if (edits := [edit for edit in forward.edits if edit.touches(point)])
        }
        pairs = [(edit, point) for point, edits in self._edits.items() for edit in edits]
        self._sources = set(filter(None, (self._source(*pair) for pair in pairs)))
        self.points = [p for p in program.spots if p in self._edits or p in self._sources]
        self.held: dict[tuple[HookPoint, int], Tensor] = {}
        self._borrowed = {pair: forward.borrow(*pair) for pair in pairs if pair[0].op == "patch"}
        self._at: defaultdict[Site, list[tuple[HookPoint, int]]] = defaultdict(list)
        for point in self.points:
            for n, part in enumerate(program.spots[point].parts):
                self._at[operation(part).site].append((point, n))

    def __call__(self, site: Site, results: list[Tensor]) -> list[Tensor] | None:
        changed = None
        for point, n in self._at.get(site, ()):
            spot = self._program.spots[point]
            part, results = spot.parts[n], list(results)
            value = before = arranged(results[part.part], part.axes, spot.layout)
            for edit in self._edits.get(point, ()):
                value = self._edited(edit, point, n, value)
            if point in self._sources:
                self.held[point, n] = value.clone()
            if value is not before:
                results[part.part] = restored(value, results[part.part], part.axes, spot.layout)
                changed = results
        return changed

    def _source(self, edit: Edit, point: HookPoint) -> HookPoint | None:
        """The earlier value that takes this one's place."""
        if edit.op == "skip_block":
            return self._program.boundaries[point.layer or 0]
        return self._program.inputs[point][-1] if edit.op in ("skip", "drop_residual") else None

    def _edited(self, edit: Edit, point: HookPoint, part: int, value: Tensor) -> Tensor:
        found = self._program.spots[point].found
        heads = found.heads if found else 0
        own = range(part * heads, (part + 1) * heads)
        if edit.head is not None and edit.head not in own:
            return value
        if edit.head is not None and len(value) < heads:
            raise UserError(f"Heads share {point.step} here. Leave `head` out.", param="edits")
        replacement: Tensor | float = edit.value or 0.0
        if source := self._source(edit, point):
            replacement = self.held[source, part]
            if heads:
                replacement = replacement.repeat_interleave(len(value) // len(replacement), 0)
            replacement = replacement[None]
        elif edit.op == "unscale":
            replacement = value[None] / self._program.scale(point.layer or 0)
        elif edit.op == "patch":
            replacement = self._borrowed[edit, point].to(value)
            if heads:
                replacement = replacement[:, own.start : own.stop : heads // len(value)]
        within = edit if edit.head is None else replace(edit, head=edit.head - own.start)
        return within.apply(value[None], replacement)[0]
