"""The values of a recorded pass that play a part in a transformer."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import torch
from torch import Tensor, nn

from gptwalk.model.recording.graph import alike, read
from gptwalk.model.recording.layouts import Layout
from gptwalk.model.recording.tape import Value

_LAYOUTS: dict[str, Layout] = {"head": "heads", "key": "square"}


@dataclass(eq=False)
class Found:
    """Its name comes from its place in the flow. It is `verified` only once recomputed."""

    name: str | None  # of a step in our own listings. None if it only feeds such a step
    layer: int | None
    axis: str
    parts: Sequence[Value]  # one, or one for each head that is a module of its own
    heads: int = 0  # in each part
    inputs: Sequence[Found] = ()
    verified: bool = False
    kind: str | None = None  # if not that of the step in our listings
    module: Callable[[], nn.Module] | None = None
    scale: float = 1.0
    has_one_reader: bool = False
    tensor: Tensor = field(init=False)
    made: list[Value] = field(init=False)  # for each part, the first value that reads as it does

    def __post_init__(self) -> None:
        self.tensor = joined(self.parts, self.layout, self.heads)
        self.made = [self._first(alike(part, self.layout, self.heads)) for part in self.parts]
        if (
            self.layout == "rows" and not self.has_one_reader
        ):  # so that an edit reaches all that read it
            self.parts = self.made

    @property
    def layout(self) -> Layout:
        return _LAYOUTS.get(self.axis, "rows")

    def _first(self, values: list[Value]) -> Value:
        """A head has come to be once its tokens are its rows."""
        upright = [each for each in values if each.axes == (each.tensor.ndim - 2,)]
        return (upright if self.layout == "heads" and upright else values)[-1]


class Roles:
    def __init__(self) -> None:
        self.found: list[Found] = []

    def add(self, found: Found) -> Found:
        self.found.append(found)
        return found

    def holding(
        self, layer: int | None, axis: str, parts: Sequence[Value], heads: int = 0
    ) -> Found:
        """The one that has these numbers already, or else a new one with no name."""
        new = Found(None, layer, axis, parts, heads)
        for old in reversed(self.found):
            if old.axis == axis and old.made == new.made:
                return old
        return self.add(new)


def joined(parts: Sequence[Value], layout: Layout, heads: int) -> Tensor:
    return torch.cat([read(part, layout, heads) for part in parts])


def holding(module: nn.Module | None) -> Callable[[], nn.Module] | None:
    return None if module is None else lambda: module
