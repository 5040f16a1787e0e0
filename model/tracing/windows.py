"""Cutting a window out of a matrix, and shrinking one to fit a screen."""

import torch
from torch import Tensor
from torch.nn.functional import max_pool2d

from gptwalk.model.base.errors import UserError

_LOWEST = torch.finfo(torch.float32).min


def span(bounds: tuple[int, int] | None, size: int, name: str) -> slice:
    """`[start, stop)` as a slice. None is everything."""
    start, stop = bounds or (0, size)
    if not 0 <= start < stop <= size:
        raise UserError(
            f"{name} must be [start, stop) within [0, {size}) and not empty, not {[start, stop]}.",
            param=name,
        )
    return slice(start, stop)


def stride_to_fit(size: tuple[int, ...], fit: tuple[int, int]) -> tuple[int, int]:
    return -(-size[-2] // fit[0]), -(-size[-1] // fit[1])


def shrink(matrix: Tensor, stride: tuple[int, int]) -> tuple[Tensor, Tensor]:
    """From each `stride` of cells, the one furthest from 0, and its flat index in `matrix`.

    A mean would fade a one-cell-wide stripe away, and would be a number that no line computed.
    Masked cells (−∞) win only where everything is masked.
    """
    strength = matrix.abs().masked_fill_(matrix == -torch.inf, _LOWEST)
    _, where = max_pool2d(strength[None], stride, ceil_mode=True, return_indices=True)
    return matrix.take(where[0]), where[0]
