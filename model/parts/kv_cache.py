"""The KV cache: the keys and values of earlier tokens, so that a pass computes only new ones."""

from collections.abc import Sequence

import torch
from torch import Tensor


class KVCache:
    """For one pass. The engine, writing under edits and patching all keep their past in this."""

    def __init__(self, memory: Tensor, starts: Sequence[int], count: int) -> None:
        """Sequence b already has `starts[b]` tokens in `memory`, and this pass adds `count`.

        `memory` is (layers, keys or values, B, H, positions, D).
        """
        self.length = max(starts) + count
        seen = memory[..., : self.length, :]
        # Views are made for all layers at once, which is several times quicker than one by one.
        self._seen = seen.flatten(0, 1).unbind()  # keys, values, keys, ...: each (B, H, T, D)
        self._new = seen[..., max(starts) :, :].flatten(0, 1).unbind()
        self._places = None  # (B, H, count, D), if the sequences differ in length
        if len(set(starts)) > 1 and self._new:
            places = torch.tensor([range(start, start + count) for start in starts])
            self._places = places.to(memory.device)[:, None, :, None].expand_as(self._new[0])

    def extend(self, layer: int, k: Tensor, v: Tensor) -> tuple[Tensor, Tensor]:
        """Store the new tokens' keys and values, and return all so far. Padding is unmasked."""
        for index, new in enumerate((k, v), start=2 * layer):
            if self._places is None:
                self._new[index].copy_(new)
            else:
                self._seen[index].scatter_(2, self._places, new)
        return self._seen[2 * layer], self._seen[2 * layer + 1]
