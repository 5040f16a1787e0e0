"""Rotary positions: a head's channels pair up, and each pair turns like the hand of a clock.

A query and a key that have both turned score by how far apart they are, wherever they stand.
"""

from functools import cache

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
        angles = positions[:, None, :, None] * speeds(size, self.base, x.device)
        partners = x.roll(size // 2, -1)
        return torch.addcmul(x * angles.cos(), partners, angles.sin()).to(x.dtype)


@cache
def speeds(size: int, base: float, device: torch.device) -> Tensor:
    """Radians for each position, (D,): negative in the first half, whose sine is subtracted."""
    each_pair = 1 / base ** (torch.arange(0, size, 2) / size)
    return torch.cat([-each_pair, each_pair]).to(device)
