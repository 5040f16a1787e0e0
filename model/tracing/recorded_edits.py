"""Edits in a pass through a foreign network."""

from collections import defaultdict
from dataclasses import replace

from torch import Tensor

from gptwalk.model.base.errors import UserError
from gptwalk.model.recording.layouts import arranged, restored
from gptwalk.model.recording.tape import Site
from gptwalk.model.tracing.edits import Edit
from gptwalk.model.tracing.forward_pass import ForwardPass, Watch
from gptwalk.model.tracing.listing import HookPoint
from gptwalk.model.tracing.recorded_program import RecordedProgram, operation


class Editor:
    """Makes a pass's edits, as each operation that they touch gives its result."""

    def __init__(
        self, forward: ForwardPass, program: RecordedProgram, watch: Watch | None = None
    ) -> None:
        self._program, self._watch = program, watch
        self._edits = {
            point: edits
            for point in (program.spots if forward.edits else ())
            if (edits := [edit for edit in forward.edits if edit.touches(point)])
        }
        pairs = [(edit, point) for point, edits in self._edits.items() for edit in edits]
        self._sources = set(filter(None, (self._source(*pair) for pair in pairs)))
        watched = set(filter(program.has_gradient, program.spots) if watch else ())
        self._watched, wanted = watched, {*self._edits, *self._sources, *watched}
        self.points = [point for point in program.spots if point in wanted]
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
            if self._watch and point in self._watched:
                value = self._watch(point, value[None].clone())[0]  # a later line may overwrite it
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
