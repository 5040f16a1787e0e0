"""Dropout that draws four decisions from each random number, as a CPU makes them one by one."""

import torch
from torch import Tensor
from torch.nn import functional

_LEVELS = 2**16


def dropout(x: Tensor, share: float, training: bool) -> Tensor:
    """While training, zero a random `share` of `x` and scale the rest up to keep its mean."""
    if not (training and share and x.is_cpu):
        return functional.dropout(x, share, training)
    bits = torch.empty(x.numel() // 4 + 1, dtype=torch.int64).random_(-(2**63), None)
    draws = bits.view(torch.int16)[: x.numel()].view(x.shape)
    kept = draws >= int(share * _LEVELS) - _LEVELS // 2
    return x * kept.to(x.dtype) / (1 - share)
