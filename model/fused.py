"""The inside of torch's fused calls, which keep none of their values.

A recorded pass runs these beside the real calls, so that they can be walked line by line.
"""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor


def fused_attention(q: Tensor, k: Tensor, v: Tensor, mask: Tensor, scale: float) -> Tensor:
    k = k.repeat_interleave(q.shape[-3] // k.shape[-3], -3)
    v = v.repeat_interleave(q.shape[-3] // v.shape[-3], -3)
    scores = q @ k.mT * scale
    scores = scores + mask  # 0, or −∞ to hide
    weights = scores.softmax(dim=-1)
    mixed = weights @ v
    return mixed


def fused_scores(q: Tensor, k: Tensor, mask: Tensor, scale: float) -> Tensor:
    scores = q @ k * scale
    scores = scores + mask
    return scores


def _as_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: Tensor | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> Callable[[], Tensor]:
    size = query.shape[-2], key.shape[-2]
    mask = query.new_full(size, -torch.inf).triu_(1) if is_causal else query.new_zeros(size)
    if attn_mask is not None and attn_mask.dtype == torch.bool:
        mask = torch.where(attn_mask, mask, -torch.inf)
    elif attn_mask is not None:
        mask = mask + attn_mask
    scale = query.shape[-1] ** -0.5 if scale is None else scale
    return partial(fused_attention, query, key, value, mask, scale)


def _as_scores(
    input: Tensor, batch1: Tensor, batch2: Tensor, beta: float = 1, alpha: float = 1
) -> Callable[[], Tensor]:
    mask = input * beta if beta else torch.zeros_like(input)  # with 0, even NaN is ignored
    return partial(fused_scores, batch1, batch2, mask, alpha)


# Each takes the arguments of torch's call. `nn.MultiheadAttention` makes one or the other.
SPELLED_OUT: dict[Callable[..., Tensor], Callable[..., Callable[[], Tensor]]] = {
    torch.nn.functional.scaled_dot_product_attention: _as_attention,
    torch.baddbmm: _as_scores,
    Tensor.baddbmm: _as_scores,
}
