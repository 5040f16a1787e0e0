"""Rotary positions: a head's channels pair up, and each pair turns like the hand of a clock.

A query and a key that have both turned score by how far apart they are, wherever they stand.
"""

from functools import lru_cache

import torch
from torch import Tensor, nn


class Rotate(nn.Module):
    """Channel i pairs with channel i + D/2. The first pair turns fastest."""

    def __init__(self, base: float) -> None:
        super().__init__()
        self.base = base

    def forward(self, x: Tensor, positions: Tensor) -> Tensor:
        """(B, H, T, D), (B, T) -> (B, H, T, D)"""
        size = x.shape[-1]
        cos, sin = _turns(positions, size, self.base, x.dtype)
        return torch.addcmul(x * cos, x.roll(size // 2, -1), sin)


def speeds(size: int, base: float) -> Tensor:
    """Each pair's turn from one position to the next, in radians: (D / 2,)."""
    return 1 / base ** (torch.arange(0, size, 2) / size)


@lru_cache(maxsize=4)  # a tensor is known by its identity, and a pass's blocks share `positions`
def _turns(positions: Tensor, size: int, base: float, dtype: torch.dtype) -> tuple[Tensor, Tensor]:
    """Cosines and sines, each (B, 1, T, D). A pair's first channel subtracts its partner's part."""
    angles = positions[:, None, :, None] * speeds(size, base).to(positions.device)
    angles = torch.cat([-angles, angles], dim=-1)
    return angles.cos().to(dtype), angles.sin().to(dtype)
