"""Memory for the KV cache, in a fixed number of slots.

A slot holds one window. It keeps its contents when its completion ends, so a later prompt that
starts the same way need not be read again.
"""

import math
import mmap
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import torch
from torch import Tensor

from gptwalk.model.assembly.language_model import LanguageModel
from gptwalk.model.parts.config import GPTConfig, LlamaConfig

DEFAULT_BYTES = 5 * 2**28  # 1.25 GiB: 16 whole windows of GPT-2
MAX_SLOTS = 32
_WORTH_REUSING = 0.95  # of a slot: the rest is quicker to read again than this is to copy


@dataclass(eq=False)
class Slot:
    index: int
    ids: list[int] = field(default_factory=list)  # whose keys and values it holds


def shared_length(first: Sequence[int], second: Sequence[int]) -> int:
    """How many leading ids the two have in common."""
    for length, (one, other) in enumerate(zip(first, second, strict=False)):
        if one != other:
            return length
    return min(len(first), len(second))


class Slots:
    def __init__(self, model: LanguageModel, budget: int = DEFAULT_BYTES) -> None:
        """There is always one slot, even if it is larger than `budget` bytes."""
        config = model.network.config
        self._weight = next(model.network.parameters())
        layers = heads = size = 0  # a bigram needs no cache, and foreign code cannot use ours
        if isinstance(config, GPTConfig | LlamaConfig):
            layers, heads, size = config.layers, config.heads, config.head_size
        self.group = 1  # neighbouring heads with the same keys and values, which are stored once
        if isinstance(config, LlamaConfig):
            self.group, heads = heads // config.kv_heads, config.kv_heads
        slot_bytes = layers * 2 * heads * config.context * size * self._weight.itemsize
        count = min(max(budget // max(slot_bytes, 1), 1), MAX_SLOTS)
        self._shape = (layers, 2, count, heads, config.context, size)
        self.bytes = count * slot_bytes
        self.slots = [Slot(index) for index in range(count)]
        self.free = list(self.slots)  # the longest unused comes first

    @cached_property
    def memory(self) -> Tensor:
        """(layer, keys or values, slot, H, position, D), all zero at first."""
        if not self._weight.is_cpu or not self.bytes:
            return self._weight.new_zeros(self._shape)
        # A mapped page is zeroed when it is first touched, so unused positions cost nothing.
        pages = mmap.mmap(-1, self.bytes, access=mmap.ACCESS_COPY)
        count = math.prod(self._shape)
        return torch.frombuffer(pages, dtype=self._weight.dtype, count=count).view(self._shape)

    def take(self, window: Sequence[int]) -> Slot:
        """A free slot: one that `window` nearly continues, or else the longest unused."""
        continued = [
            each
            for each in self.free
            if each.ids and shared_length(each.ids, window) >= _WORTH_REUSING * len(each.ids)
        ]
        slot = max(continued, key=lambda each: len(each.ids), default=self.free[0])
        self.free.remove(slot)
        return slot

    def release(self, slot: Slot) -> None:
        self.free.append(slot)

    def fill(self, slot: Slot, ids: list[int], copying: bool = True) -> None:
        """Make `slot` hold as long a start of `ids` as any slot does, and nothing else."""
        sources = [slot, *self.slots] if copying else [slot]
        source = max(sources, key=lambda each: shared_length(each.ids, ids))
        own, length = shared_length(slot.ids, ids), shared_length(source.ids, ids)
        if length > own:
            missing = self.memory[..., own:length, :]
            missing[:, :, slot.index] = missing[:, :, source.index]
        slot.ids = ids[:length]

    def wipe(self, slot: Slot) -> None:
        """Forgetting the ids is not enough for a NaN, which masking does not hide."""
        self.memory[:, :, slot.index].zero_()
        slot.ids = []
