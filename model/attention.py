"""Attention, spelled out for reading and fused for speed. A test holds the two equal.

q is (B, H, T, D). k and v may be longer than q: the queries are then the last T positions.
"""

from collections.abc import Callable
from typing import Protocol

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention


class BlockLike(Protocol):
    index: int
    scale: float


Attend = Callable[[BlockLike, Tensor, Tensor, Tensor], Tensor]


def attention(block: BlockLike, q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    """Each token gathers from the tokens up to itself."""
    scores = q @ k.mT * block.scale  # (B, H, T, T)
    scores = hide_future(scores)  # (B, H, T, T)
    weights = scores.softmax(dim=-1)  # (B, H, T, T)
    mixed = weights @ v  # (B, H, T, D)
    return mixed


def hide_future(scores: Tensor) -> Tensor:
    queries, keys = scores.shape[-2:]
    return torch.where(visible(queries, keys, scores.device), scores, -torch.inf)


def visible(queries: int, keys: int, device: torch.device) -> Tensor:
    """True where a query (row) may look at a key (column)."""
    return torch.ones(queries, keys, dtype=torch.bool, device=device).tril(keys - queries)


def fused_attention(block: BlockLike, q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    """The same result from torch's kernel, which never builds the T × T matrices."""
    queries, keys = q.shape[-2], k.shape[-2]
    # `is_causal` pins the triangle to the top left, which is wrong after a cached prefix.
    mask = visible(queries, keys, q.device) if 1 < queries < keys else None
    return scaled_dot_product_attention(q, k, v, mask, is_causal=queries == keys, scale=block.scale)
