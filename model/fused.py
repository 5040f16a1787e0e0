"""The inside of torch's `scaled_dot_product_attention`, which keeps none of its values.

A recorded pass runs this beside the real call, so that the call can be walked line by line.
"""

import torch
from torch import Tensor


def inside_the_call(q: Tensor, k: Tensor, v: Tensor, mask: Tensor, scale: float) -> Tensor:
    k = k.repeat_interleave(q.shape[-3] // k.shape[-3], -3)
    v = v.repeat_interleave(q.shape[-3] // v.shape[-3], -3)
    scores = q @ k.mT * scale
    scores = scores + mask  # 0, or −∞ to hide
    weights = scores.softmax(dim=-1)
    mixed = weights @ v
    return mixed


def spelled_out(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: Tensor | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> tuple[Tensor, Tensor, Tensor, Tensor, float]:
    """The arguments of torch's call, as those of `inside_the_call`."""
    size = query.shape[-2], key.shape[-2]
    mask = query.new_full(size, -torch.inf).triu_(1) if is_causal else query.new_zeros(size)
    if attn_mask is not None and attn_mask.dtype == torch.bool:
        mask = torch.where(attn_mask, mask, -torch.inf)
    elif attn_mask is not None:
        mask = mask + attn_mask
    return query, key, value, mask, query.shape[-1] ** -0.5 if scale is None else scale
