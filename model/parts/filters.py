"""Ways to rule unlikely tokens out before the draw. Each takes and returns logits, (V,)."""

import torch
from torch import Tensor


def keep_top_k(logits: Tensor, k: int) -> Tensor:
    if not 0 < k < len(logits):
        return logits
    return _only(logits, logits.topk(k).indices)


def keep_top_p(logits: Tensor, p: float) -> Tensor:
    """Keep the fewest leading tokens whose probabilities reach `p`."""
    if p >= 1:
        return logits
    probs = logits.softmax(dim=-1)
    count = 256
    while True:  # most of the time a few leaders are enough, and the rest need no sorting
        leaders = probs.topk(min(count, len(probs)))
        short = int((leaders.values.cumsum(0) < p).sum())
        if short < count:
            return _only(logits, leaders.indices[: short + 1])
        count *= 8


def _only(logits: Tensor, kept: Tensor) -> Tensor:
    return torch.full_like(logits, -torch.inf).index_copy_(0, kept, logits[kept])
