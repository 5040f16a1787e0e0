"""One network's whole pass, unrolled: every step at every layer, and what each one reads."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cached_property

from torch import nn

from gptwalk.model.base.errors import UserError, check_index
from gptwalk.model.parts.config import Config, RecordedConfig
from gptwalk.model.tracing.listing import HookPoint, Kind, Listing, Role, Scheduled


class Program(ABC):
    generate: Listing
    steps: Mapping[str, Scheduled]
    forward_steps: frozenset[str]  # those that can be edited
    inputs: dict[HookPoint, tuple[HookPoint, ...]]  # every point, in running order
    boundaries: list[HookPoint]  # the stream as it enters each block, and as it leaves the last
    stream: list[HookPoint] | None  # each sum and norm that it goes through, if nothing else does

    def __init__(self, config: Config | RecordedConfig) -> None:
        self.config = config
        self.layers: int = getattr(config, "layers", 0)
        self.heads: int = getattr(config, "heads", 0)
        shared: int = getattr(config, "kv_heads", self.heads)
        self.head_counts = (self.heads, shared, shared)  # that one matrix makes, for q, k and v

    @abstractmethod
    def module(self, point: HookPoint) -> nn.Module | None:
        """What computes the point's value from its input, if a module does."""

    @abstractmethod
    def scale(self, layer: int) -> float:
        """Of that block's scores."""

    @cached_property
    def _step_of(self) -> dict[Role | None, str]:
        return {placed.step.role: name for name, placed in self.steps.items()}

    def find(self, step: str, layer: int | None, head: int | None) -> Scheduled:
        """The step of that name, after checking whichever of `layer` and `head` apply to it."""
        if step not in self.steps:
            known = ", ".join(name for name, each in self.steps.items() if each.step.has_columns)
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
        if HookPoint(step, layer) not in self.inputs:
            raise UserError(f"Block {layer} has no {step}.", param="layer")
        return HookPoint(step, layer)

    def at(self, role: Role, layer: int | None = None, head: int | None = None) -> HookPoint:
        """The step that plays `role`, such as this block's attention weights."""
        if role not in self._step_of:
            raise UserError(f"This model has no {role}.", param="model")
        return self.point(self._step_of[role], layer, head)

    def if_any(self, role: Role, layer: int | None = None) -> HookPoint | None:
        """As `at`, for a role that a model may do without."""
        point = HookPoint(self._step_of.get(role, ""), layer)
        return point if point in self.inputs else None

    def has_gradient(self, point: HookPoint) -> bool:
        """The sampler's steps come after the loss, and a choice of experts has no slope."""
        return point.step in self.forward_steps and self.role(point.step) != "chosen experts"

    def is_embedding(self, point: HookPoint) -> bool:
        """Whether it runs before the first block."""
        order = list(self.inputs)
        return bool(self.layers) and order.index(point) <= order.index(self.boundaries[0])

    def kind(self, point: HookPoint | None) -> Kind | None:
        return self.steps[point.step].step.kind if point else None

    def role(self, step: str) -> Role | None:
        return self.steps[step].step.role

    def columns(self, step: str, length: int) -> int:
        """Of a step's matrix, or of one head's, in a pass of `length` tokens."""
        sizes = {"channel": "width", "head": "head_size", "neuron": "mlp_width"}
        axis = self.steps[step].step.axis
        if axis == "qkv":
            return sum(self.head_counts) * self.columns(self.at("blend", 0).step, length)
        columns: int = getattr(self.config, sizes.get(axis, "vocab_size"))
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

    def updates(self) -> set[HookPoint]:
        """What the Map reads of every block: attention's sum, and the MLP's update."""
        found: set[HookPoint | None] = set()
        for layer in range(self.layers):
            found |= {
                self.if_any("attention residual", layer) or self.if_any("attention update", layer),
                self.if_any("MLP update", layer),
                self.if_any("MLP residual", layer),
            }
        return set(filter(None, found)) - set(self.boundaries)
