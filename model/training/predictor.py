"""What `predict(x)` does: the network's own `forward`, as fast as this device can run it."""

from dataclasses import dataclass

import torch
from torch import Tensor

from gptwalk.model.assembly.networks import Network
from gptwalk.model.attention import BlockLike, fused_attention

_BAND = 128


def banded_attention(block: BlockLike, q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    """Attention for a band of queries at a time, so that most of the future is never scored."""
    sequences_and_heads = q.shape[:2]
    q, k, v = q.flatten(0, 1), k.flatten(0, 1), v.flatten(0, 1)  # (B * H, T, D)
    bands, stop = [], 0
    for queries in q.split(_BAND, dim=1):
        first, stop = stop, stop + queries.shape[1]
        future = q.new_full((stop - first, stop), -torch.inf).triu(first + 1)
        scores = future.baddbmm(queries, k[:, :stop].mT, alpha=block.scale)
        bands.append(scores.softmax(dim=-1) @ v[:, :stop])
    return torch.cat(bands, dim=1).view(*sequences_and_heads, stop, -1)


@dataclass(frozen=True)
class Predictor:
    network: Network
    dtype: torch.dtype = torch.float32
    scaler: torch.amp.GradScaler | None = None

    def __call__(self, x: Tensor) -> Tensor:
        device = next(self.network.parameters()).device
        mixed = self.dtype != torch.float32
        # On a CPU the fused kernel gains nothing from bfloat16, and the bands are twice as fast.
        attend = banded_attention if mixed and device.type == "cpu" else fused_attention
        positions = torch.arange(x.shape[1], device=device)[None]
        with torch.autocast(device.type, self.dtype, enabled=mixed):
            logits = self.network.forward(x.to(device), positions, attend).float()
        if self.scaler and logits.requires_grad:
            logits.register_hook(self.scaler.scale)  # the same as scaling the loss
        return logits
