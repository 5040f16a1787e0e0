"""The program of one of our own networks, read from its listings."""

from collections.abc import Iterator, Mapping
from itertools import groupby

from torch import Tensor, nn

from gptwalk.model.assembly.networks import Network
from gptwalk.model.tracing.listing import HookPoint, Placed
from gptwalk.model.tracing.program import Program
from gptwalk.model.tracing.tables import FORWARD, GENERATE


class ListedProgram(Program):
    steps: Mapping[str, Placed]

    def __init__(self, network: Network) -> None:
        super().__init__(network.config)
        self.network = network
        self.generate = GENERATE[network.config.architecture]
        self.forward = FORWARD[network.config.architecture]
        self.steps = {placed.step.name: placed for placed in self.generate.placed()}
        self.forward_steps = frozenset(placed.step.name for placed in self.forward.placed())

        # A line reads whatever last assigned each name on its right side.
        self.inputs = {}
        latest: dict[str, HookPoint] = {}
        for point in self._unrolled():
            assignment = self.steps[point.step].assignment
            self.inputs[point] = tuple(latest[name] for name in assignment.reads if name in latest)
            latest[assignment.variable] = point

        order = list(self.inputs)
        last_of = {point.layer: index for index, point in enumerate(order)}
        first = next((index for index, point in enumerate(order) if point.layer == 0), None)
        ends = [] if first is None else [first - 1, *(last_of[n] for n in range(self.layers))]
        self.boundaries = [order[index] for index in ends]
        variables = {self.steps[end.step].step.variable for end in self.boundaries}
        self.stream = [
            point
            for point in order
            if self.steps[point.step].step.variable in variables and self.kind(point) != "lookup"
        ]

    def _unrolled(self) -> Iterator[HookPoint]:
        for per_block, group in groupby(self.steps.values(), lambda placed: placed.per_block):
            names = [placed.step.name for placed in group]
            for layer in range(self.layers) if per_block else [None]:
                yield from (HookPoint(name, layer) for name in names)

    def scale(self, layer: int) -> float:
        return self.network.blocks[layer].scale

    def queries_keys_and_values(self) -> set[HookPoint]:
        """Of every block, as its attention reads them."""
        pairs = (self.inputs[self.at("scores", layer)] for layer in range(self.layers))
        values = {self.inputs[self.at("blend", layer)][1] for layer in range(self.layers)}
        return values.union(*pairs)

    def kv_memory(self, batch: int, positions: int) -> Tensor:
        """Unfilled memory for a `KVCache` that holds every head."""
        size = getattr(self.network.config, "head_size", 0)
        weight = next(self.network.parameters())
        return weight.new_empty(self.layers, 2, batch, self.heads, positions, size)

    def module(self, point: HookPoint) -> nn.Module | None:
        owner, _, name = (self.steps[point.step].assignment.callee or "").partition(".")
        if owner == "block" and point.layer is not None:
            return self.network.blocks[point.layer].get_submodule(name)
        return self.network.get_submodule(name) if owner == "self" else None
