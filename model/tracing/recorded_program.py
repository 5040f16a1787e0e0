"""The program of a foreign network: a step for every operation that leads to its logits."""

import math
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import cast

from torch import nn

from gptwalk.model.base.places import Place
from gptwalk.model.recording.foreign import Foreign
from gptwalk.model.recording.graph import is_idle
from gptwalk.model.recording.layouts import Layout
from gptwalk.model.recording.roles import Found
from gptwalk.model.recording.tape import Op, Site, Value
from gptwalk.model.tracing.listing import Axis, HookPoint, Kind, Scheduled, Step
from gptwalk.model.tracing.operations import headline_of
from gptwalk.model.tracing.program import Program
from gptwalk.model.tracing.tables import FORWARD, GENERATE, LOGITS, ROUTING

_LLAMAS = {placed.step.name: placed.step for placed in FORWARD["llama"].placed()}
_OURS = _LLAMAS | {placed.step.name: placed.step for placed in FORWARD["gpt"].placed()}
_OURS |= {step.name: step for step in ROUTING}
_KNOWN_BY_NAME = ("q", "k", "v", "gate")  # to the pictures, whatever the code calls them


@dataclass(frozen=True, eq=False)
class Spot:
    """Where a pass computes one point's value. It has a part for each head that is a module."""

    parts: Sequence[Value]  # where it is read, and where an edit replaces it
    made: Sequence[Value]  # the results of the expression that is lit
    found: Found | None = None

    @property
    def layout(self) -> Layout:
        return self.found.layout if self.found else "rows"

    @property
    def op(self) -> Op:
        return operation(self.made[0])

    def size(self, length: int) -> int:
        """How many numbers it has in a pass of `length` tokens."""
        return self._for_each_token * int(length ** len(self.parts[0].axes))

    @cached_property
    def _for_each_token(self) -> int:
        sizes = enumerate(self.parts[0].tensor.shape)
        return len(self.parts) * math.prod(n for axis, n in sizes if axis not in self.parts[0].axes)

    @cached_property
    def sites(self) -> set[Site]:
        ops = map(operation, (*self.parts, *self.made))
        return {site for op in ops for site in (op.site, op.inside) if site}


def operation(value: Value) -> Op:
    assert value.op is not None
    return value.op


class RecordedProgram(Program):
    def __init__(self, network: Foreign) -> None:
        super().__init__(network.config)
        self.network, self.generate = network, GENERATE["bigram"]
        anatomy = network.anatomy
        self.spots: dict[HookPoint, Spot] = {}
        self._names: dict[Hashable, str] = {}
        self._occurred: Counter[Hashable] = Counter()
        for layer, spot in self._in_order():
            self.spots[HookPoint(self._name(spot, layer), layer)] = spot
        point_of = {spot.found: point for point, spot in self.spots.items()}
        self._unroll(point_of)
        self.forward_steps = frozenset(p.step for p, spot in self.spots.items() if spot.found)
        self.boundaries = [point_of[each] for each in anatomy.boundaries]
        self.stream = self._plain_stream(point_of)
        self._module = cache(lambda found: found.module() if found and found.module else None)

    def module(self, point: HookPoint) -> nn.Module | None:
        module: nn.Module | None = self._module(
            self.spots[point].found if point in self.spots else None
        )
        return module

    def scale(self, layer: int) -> float:
        found = self.spots[self.at("scores", layer)].found
        return found.scale if found else 1

    def columns(self, step: str, length: int) -> int:
        if spot := next((spot for point, spot in self.spots.items() if point.step == step), None):
            return self.columns_of(spot, length)
        return super().columns(step, length)

    def columns_of(self, spot: Spot, length: int) -> int:
        if spot.found:
            return length if spot.layout == "square" else spot.found.tensor.shape[-1]
        return spot.size(length) // len(spot.parts) // (length if spot.parts[0].axes else 1)

    def values_in(self, points: Iterable[HookPoint], length: int) -> int:
        return sum(self.spots[point].size(length) for point in points)

    def values_in_blocks(self, length: int) -> int:
        """Of the steps whose columns are known. An export keeps only a corner of the others."""
        inside = (p for p in self.spots if p.layer is not None and p.step in self.forward_steps)
        return self.values_in(inside, length)

    def calls(self, point: HookPoint) -> list[Place]:
        return self.network.sources.calls(self.spots[point].op)

    def _in_order(self) -> Iterator[tuple[int | None, Spot]]:
        anatomy = self.network.anatomy
        named: defaultdict[Value, list[Found]] = defaultdict(list)
        for found in anatomy.roles.found:
            named[found.made[0]].append(found)
        taken = {value for found in anatomy.roles.found for value in found.made}
        others = self._others(taken)
        for op in anatomy.graph.ops:
            for value in op.outputs:
                yield from ((f.layer, Spot(f.parts, f.made, f)) for f in named[value])
                if parts := others.get(value):
                    yield self._layer_of(op), Spot(parts, parts)

    def _others(self, taken: set[Value]) -> dict[Value, list[Value]]:
        """The values with no role, each with those that the same line makes in the other heads."""
        anatomy, sources = self.network.anatomy, self.network.sources
        left = anatomy.graph.needed - taken
        same: defaultdict[tuple[int | None, Hashable], list[Value]] = defaultdict(list)
        for op in anatomy.graph.ops:
            for value in () if is_idle(op) else op.outputs:
                if (value.live or value.axes) and value in left:
                    key = *sources.calls(op), op.name, value.part
                    same[self._layer_of(op), key].append(value)
        found = {}
        for (layer, _), values in same.items():
            separate = 0 if layer is None else len(anatomy.blocks[layer].attention.cores)
            if len(values) == separate == self.heads and len({v.tensor.shape for v in values}) == 1:
                found[values[0]] = values
            else:
                found |= {value: [value] for value in values}
        return found

    def _layer_of(self, op: Op) -> int | None:
        ends = [each.made[0].number for each in self.network.anatomy.boundaries]
        layer = bisect_left(ends, op.number) - 1
        return layer if 0 <= layer < self.layers else None

    def _name(self, spot: Spot, layer: int | None) -> str:
        """Such as line21.reshape. The same expression has the same name in every block."""
        if spot.found and spot.found.name:
            return spot.found.name
        place = self.network.sources.calls(spot.op)[0]
        axis = spot.found.axis if spot.found else bool(spot.parts[0].axes)
        what = place, spot.op.name, spot.made[0].part, axis, len(spot.parts), layer is None
        self._occurred[what, layer] += 1
        key = what, self._occurred[what, layer]
        if key not in self._names:
            stem = f"line{place.line}.{spot.op.name}"
            self._occurred[stem] += 1
            count = self._occurred[stem]
            self._names[key] = stem if count == 1 else f"{stem}.{count}"
        return self._names[key]

    def _unroll(self, point_of: dict[Found | None, HookPoint]) -> None:
        """Between the steps of `generate` that come before the pass, and those that come after."""
        around = [each for each in self.generate.placed() if each.step.name != LOGITS.step]
        before, after = around[:2], around[2:]
        by_step: defaultdict[str, list[Spot]] = defaultdict(list)
        for point, spot in self.spots.items():
            by_step[point.step].append(spot)
        steps: dict[str, Scheduled] = {each.step.name: each for each in before}
        ids, window = (HookPoint(each.step.name) for each in before)
        self.inputs = {ids: (), window: (ids,)}
        for point, spot in self.spots.items():
            if point.step not in steps:
                step = self._step(point.step, by_step[point.step])
                steps[point.step] = Scheduled(step, point.layer is not None)
            reads_ids = steps[point.step].step.kind == "lookup" and spot.parts[0].live
            read = [point_of[each] for each in spot.found.inputs] if spot.found else []
            self.inputs[point] = (window,) if reads_ids else tuple(read)
        latest = LOGITS
        for each in after:
            point = HookPoint(each.step.name)
            self.inputs[point] = (ids, latest) if each is after[-1] else (latest,)
            steps[point.step], latest = each, point
        self.steps = steps

    def _step(self, name: str, spots: list[Spot]) -> Step:
        first, found = spots[0], spots[0].found
        variable, headline = self.network.sources.name_of(first.made[0]), headline_of(first.op)
        if not (found and found.name):
            axis = found.axis if found else "other" if first.parts[0].axes else "flat"
            separate = len(first.parts) > 1
            return Step(
                name,
                variable,
                "operation",
                cast(Axis, axis),
                headline,
                variable,
                None,
                True,
                separate,
            )
        step = _OURS[name]
        if variable.isidentifier() and step.variable not in _KNOWN_BY_NAME:
            step = replace(step, variable=variable)
        kinds = {each.found.kind for each in spots if each.found and each.found.verified}
        if len(kinds) != 1 or not all(each.found and each.found.verified for each in spots):
            return replace(step, kind="operation", headline=headline)
        if found.kind == "multiply":
            step = replace(step, headline=_LLAMAS[name].headline)
        return replace(step, kind=cast(Kind, found.kind or step.kind))

    def _plain_stream(self, point_of: dict[Found | None, HookPoint]) -> list[HookPoint] | None:
        anatomy = self.network.anatomy
        stream = [point for point in self.boundaries[:1] if self.kind(point) == "add"]
        for block, end in zip(anatomy.blocks, anatomy.boundaries[1:], strict=True):
            is_plain = all(each.verified or len(each.inputs) == 3 for each in block.stream)
            if block.stream[-1:] != [end] or not is_plain:
                return None
            stream += [point_of[each] for each in block.stream]
        return stream
