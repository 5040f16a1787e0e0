"""One network's whole pass, unrolled: every step at every layer, and what each one reads."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import groupby

from torch import Tensor, nn

from gptwalk.model.assembly.networks import Network
from gptwalk.model.base.errors import UserError, check_index
from gptwalk.model.tracing.listing import HookPoint, Placed, Role
from gptwalk.model.tracing.tables import FORWARD, GENERATE


class Program:
    def __init__(self, network: Network) -> None:
        self.network = network
        self.generate = GENERATE[network.config.architecture]
        self.forward = FORWARD[network.config.architecture]
        self.steps = {placed.step.name: placed for placed in self.generate.placed()}
        self.forward_steps = frozenset(placed.step.name for placed in self.forward.placed())
        self._step_of = {placed.step.role: name for name, placed in self.steps.items()}
        self.layers = len(network.blocks)
        self.heads: int = getattr(network.config, "heads", 0)
        shared: int = getattr(network.config, "kv_heads", self.heads)
        self.head_counts = (self.heads, shared, shared)  # that one matrix makes, for q, k and v

        # A line reads whatever last assigned each name on its right side.
        self.inputs: dict[HookPoint, tuple[HookPoint, ...]] = {}
        latest: dict[str, HookPoint] = {}
        for point in self._unrolled():
            assignment = self.steps[point.step].assignment
            self.inputs[point] = tuple(latest[name] for name in assignment.reads if name in latest)
            latest[assignment.variable] = point

        # The residual stream as it enters each block, and as it leaves the last.
        order = list(self.inputs)
        last_of = {point.layer: index for index, point in enumerate(order)}
        first = next((index for index, point in enumerate(order) if point.layer == 0), None)
        ends = [] if first is None else [first - 1, *(last_of[n] for n in range(self.layers))]
        self.boundaries = [order[index] for index in ends]

    def _unrolled(self) -> Iterator[HookPoint]:
        for per_block, group in groupby(self.steps.values(), lambda placed: placed.per_block):
            names = [placed.step.name for placed in group]
            for layer in range(self.layers) if per_block else [None]:
                yield from (HookPoint(name, layer) for name in names)

    def find(self, step: str, layer: int | None, head: int | None) -> Placed:
        """The step of that name, after checking whichever of `layer` and `head` apply to it."""
        if step not in self.steps:
            known = ", ".join(self.steps)
            raise UserError(f"There is no step {step!r}. This model has {known}.", param="step")
        placed = self.steps[step]
        if placed.per_block:
            check_index("layer", layer, self.layers)
        if placed.step.has_heads:
            check_index("head", head, self.heads)
        return placed

    def point(self, step: str, layer: int | None = None, head: int | None = None) -> HookPoint:
        if not self.find(step, layer, head).per_block:
            return HookPoint(step)
        if layer is None:
            raise UserError(f"{step} needs a layer, from 0 to {self.layers - 1}.", param="layer")
        return HookPoint(step, layer)

    def at(self, role: Role, layer: int | None = None, head: int | None = None) -> HookPoint:
        """The step that plays `role`, such as this block's attention weights."""
        if role not in self._step_of:
            raise UserError(f"This model has no {role}.", param="model")
        return self.point(self._step_of[role], layer, head)

    def role(self, step: str) -> Role | None:
        return self.steps[step].step.role

    def columns(self, step: str, length: int) -> int:
        """Of a step's matrix, or of one head's, in a pass of `length` tokens."""
        sizes = {"channel": "width", "head": "head_size", "neuron": "mlp_width"}
        axis = self.steps[step].step.axis
        if axis == "qkv":
            return sum(self.head_counts) * self.columns(self.at("blend", 0).step, length)
        columns: int = getattr(self.network.config, sizes.get(axis, "vocab_size"))
        return {"id": 1, "key": length}.get(axis, columns)

    def values_in(self, points: Iterable[HookPoint], length: int) -> int:
        """How many numbers those steps compute in a pass of `length` tokens."""
        times = Counter(point.step for point in points)
        steps = [(self.steps[name].step, count) for name, count in times.items()]
        return length * sum(
            count * self.columns(step.name, length) * (self.heads if step.has_heads else 1)
            for step, count in steps
            if step.axis != "qkv"  # q, k and v are those same numbers
        )

    def values_in_blocks(self, length: int) -> int:
        return self.values_in((point for point in self.inputs if point.layer is not None), length)

    def main_values(self) -> set[HookPoint]:
        """In every block: q, k and v as attention reads them, its sum, and the MLP's update."""
        found: set[HookPoint] = set()
        for layer in range(self.layers):
            found |= {
                *self.inputs[self.at("scores", layer)],
                self.inputs[self.at("blend", layer)][1],
                self.at("attention residual", layer),
                self.at("MLP update", layer),
                self.at("MLP residual", layer),
            }
        return found - set(self.boundaries)

    def kv_memory(self, batch: int, positions: int) -> Tensor:
        """Unfilled memory for a `KVCache` that holds every head."""
        size = getattr(self.network.config, "head_size", 0)
        weight = next(self.network.parameters())
        return weight.new_empty(self.layers, 2, batch, self.heads, positions, size)

    def module(self, point: HookPoint) -> nn.Module | None:
        """The module that the point's line calls, if it calls one."""
        owner, _, name = (self.steps[point.step].assignment.callee or "").partition(".")
        if owner == "block" and point.layer is not None:
            return self.network.blocks[point.layer].get_submodule(name)
        return self.network.get_submodule(name) if owner == "self" else None
