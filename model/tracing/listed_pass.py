"""A pass through one of our own listings.

A short pass is recorded whole. A long one would take gigabytes, so it keeps only what lies
outside the blocks and the stream between them, and replays a block when asked about its inside.
While they fit, it also keeps each block's q, k and v and what it adds, which are all the Map reads.
"""

from collections.abc import Container, Iterator, Mapping
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from gptwalk.model.tracing.forward_pass import ForwardPass, Measure, Watch
from gptwalk.model.tracing.listed_program import ListedProgram
from gptwalk.model.tracing.listing import HookPoint
from gptwalk.model.tracing.recorder import ATTENTION_STEPS, Recorder, bands
from gptwalk.model.tracing.tables import ATTENTION, LOGITS

_LAST_ROW, _NO_ROWS = slice(-1, None), slice(0, 0)
_FEW_ROWS = 16  # their logits cost little more than one row's: both wait for the table to be read


@dataclass(frozen=True)
class ListedPass(ForwardPass):
    starts_midway = True
    program: ListedProgram

    def value(self, point: HookPoint) -> Tensor:
        outline = self.remember("outline", self._outline)
        if point in outline:
            return outline[point][0][_LAST_ROW] if point == LOGITS else outline[point][0]
        layer = point.layer
        assert layer is not None
        return self.remember(layer, lambda: self._replay(layer))[point][0]

    def logits(self, rows: slice) -> Tensor:
        if len(self.window) <= _FEW_ROWS:
            return self.remember("outline", self._outline)[LOGITS][0][rows]
        if rows.indices(len(self.window))[:2] == (len(self.window) - 1, len(self.window)):
            return self.value(LOGITS)
        ends = self.program.boundaries
        return self.read_out(self.value(ends[-1]) if ends else None, rows)

    def measure_attention(self, name: str, layer: int, measure: Measure) -> Mapping[str, Tensor]:
        _, values = self.program.inputs[self.program.at("blend", layer)]
        return self.remember(
            (name, layer), lambda: measure(layer, self._attention(layer), self.value(values))
        )

    def _attention(self, layer: int) -> Iterator[tuple[slice, Tensor]]:
        program, device = self.program, self.model.device
        point = program.at("attention weights", layer)
        steps = [HookPoint(step, layer) for step in ATTENTION_STEPS]
        edited = any(edit.touches(step) for edit in self.edits for step in steps)
        if edited or point in self.remember("outline", self._outline):
            weights = self.value(point)
            yield from ((rows, weights[:, rows].to(device)) for rows in bands(len(self.window)))
            return
        q, k = (self.value(each).to(device) for each in program.inputs[program.at("scores", layer)])
        seen: dict[str, Tensor] = {}
        attend = ATTENTION.bind(seen.setdefault)
        for rows in bands(len(self.window)):
            self.pause()
            seen.clear()
            keys = k[:, : rows.stop]
            attend(program.network.blocks[layer], q[:, rows], keys, keys[..., :0])  # mixes nothing
            yield rows, seen[point.step]

    def read_out(self, stream: Tensor | None, rows: slice = slice(None)) -> Tensor:
        return self._run({LOGITS}, range(0), stream, rows)[LOGITS][0]

    def only(self, points: Container[HookPoint]) -> dict[HookPoint, Tensor]:
        return self._run(points, range(self.program.layers), None, _NO_ROWS)

    def rerun(self, watch: Watch, layers: range, rows: slice) -> None:
        program, ends = self.program, self.program.boundaries
        stream = self.value(ends[layers.start])[None].clone() if layers.start else None

        def if_real(point: HookPoint, value: Tensor) -> Tensor:
            """The lines before and after the blocks run in any case, on stand-ins."""
            if point.layer is not None:
                return watch(point, value)
            if program.is_embedding(point) and stream is not None:
                return watch(ends[layers.start], value) if point == ends[0] else value
            is_real = program.is_embedding(point) or layers.stop == program.layers
            return watch(point, value) if is_real else value

        recorder = Recorder(
            program, self.edits, (), layers, stream, self.pause, self.borrow, watch=if_real
        )
        recorder.run(*self.model.inputs(self.window), rows)

    def _outline(self) -> dict[HookPoint, Tensor]:
        keep = set(self.program.inputs)
        inside = self.program.values_in_blocks(len(self.window))
        if inside * torch.float32.itemsize >= self.whole_below:
            keep = {point for point in keep if point.layer is None} | set(self.program.boundaries)
            main = self.program.updates() | self.program.queries_keys_and_values()
            if self.program.values_in(main, len(self.window)) < self.whole_below // 2:
                keep |= main  # at four bytes each, up to twice what a whole pass may take
        rows = slice(None) if len(self.window) <= _FEW_ROWS else _LAST_ROW
        # The blocks before the first edit compute what they did without it.
        first = min((edit.layer or 0 for edit in self.edits), default=0)
        plain = self.cache.peek(replace(self, edits=()).key("outline")) if first else None
        if not plain:
            return self._run(keep, range(self.program.layers), None, rows)
        stream = plain[self.program.boundaries[first]][0]
        return {**plain, **self._run(keep, range(first, self.program.layers), stream, rows)}

    def _replay(self, layer: int) -> dict[HookPoint, Tensor]:
        keep = {point for point in self.program.inputs if point.layer == layer}
        stream = self.value(self.program.boundaries[layer])
        return self._run(keep, range(layer, layer + 1), stream, _NO_ROWS)

    def _run(
        self, keep: Container[HookPoint], layers: range, stream: Tensor | None, rows: slice
    ) -> dict[HookPoint, Tensor]:
        stream = None if stream is None else stream[None]
        recorder = Recorder(self.program, self.edits, keep, layers, stream, self.pause, self.borrow)
        return recorder.run(*self.model.inputs(self.window), rows)
