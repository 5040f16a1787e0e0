"""One network's whole pass, unrolled: every step at every layer, and what each one reads."""

from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from torch import nn

from gptwalk.model.errors import UserError, check_index
from gptwalk.model.networks import Network
from gptwalk.model.tracing.listing import Placed
from gptwalk.model.tracing.tables import FORWARD, GENERATE


class Site(NamedTuple):
    """One value in the pass. `layer` is None outside the blocks."""

    step: str
    layer: int | None = None


class Program:
    def __init__(self, network: Network) -> None:
        self.network = network
        self.generate = GENERATE[network.config.architecture]
        self.forward = FORWARD[network.config.architecture]
        self.steps = {placed.step.name: placed for placed in self.generate.placed()}
        self.forward_steps = frozenset(placed.step.name for placed in self.forward.placed())
        self.layers = len(network.blocks)
        self.heads: int = getattr(network.config, "heads", 0)

        # A line reads whatever last assigned each name on its right side.
        self.inputs: dict[Site, tuple[Site, ...]] = {}
        latest: dict[str, Site] = {}
        for site in self._unrolled():
            assignment = self.steps[site.step].assignment
            self.inputs[site] = tuple(latest[name] for name in assignment.reads if name in latest)
            latest[assignment.variable] = site

        # The residual stream as it enters each block, and as it leaves the last.
        order = list(self.inputs)
        last_of = {site.layer: index for index, site in enumerate(order)}
        first = next((index for index, site in enumerate(order) if site.layer == 0), None)
        ends = [] if first is None else [first - 1, *(last_of[n] for n in range(self.layers))]
        self.boundaries = [order[index] for index in ends]

    def _unrolled(self) -> Iterator[Site]:
        for per_block, group in groupby(self.steps.values(), lambda placed: placed.per_block):
            names = [placed.step.name for placed in group]
            for layer in range(self.layers) if per_block else [None]:
                yield from (Site(name, layer) for name in names)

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

    def site(self, step: str, layer: int | None = None, head: int | None = None) -> Site:
        if not self.find(step, layer, head).per_block:
            return Site(step)
        if layer is None:
            raise UserError(f"{step} needs a layer, from 0 to {self.layers - 1}.", param="layer")
        return Site(step, layer)

    def columns(self, step: str, length: int) -> int:
        """Of a step's matrix, or of one head's, in a pass of `length` tokens."""
        sizes = {"channel": "width", "head": "head_size", "neuron": "mlp_width"}
        axis = self.steps[step].step.axis
        columns: int = getattr(self.network.config, sizes.get(axis, "vocab_size"))
        return {"id": 1, "key": length}.get(axis, columns)

    def values_in_blocks(self, length: int) -> int:
        """How many numbers the blocks compute in a pass of `length` tokens."""
        columns = sum(
            self.columns(name, length) * (self.heads if placed.step.has_heads else 1)
            for name, placed in self.steps.items()
            if placed.per_block
        )
        return self.layers * length * columns

    def module(self, site: Site) -> nn.Module | None:
        """The module that the site's line calls, if it calls one."""
        owner, _, name = (self.steps[site.step].assignment.callee or "").partition(".")
        if owner == "block" and site.layer is not None:
            return self.network.blocks[site.layer].get_submodule(name)
        return self.network.get_submodule(name) if owner == "self" else None
