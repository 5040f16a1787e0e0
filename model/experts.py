"""A mixture of experts (MoE): a Llama whose attention has a sliding window, and whose later blocks
send each token to a few of their many MLPs.

It has no step table. It is recorded as a user's code is, so its pictures are those that any such
model gets. Shapes: B sequences of T tokens, C channels, H heads of D channels and
E experts, of which a token takes K.
"""

import torch
from torch import Tensor, nn
from torch.nn.functional import silu

from gptwalk.model.parts.config import ExpertsConfig
from gptwalk.model.parts.layers import Table
from gptwalk.model.parts.rotary import Rotate


def hidden(length: int, window: int, device: torch.device) -> Tensor:
    """True where a key (column) comes after its query (row), or too long before it."""
    places = torch.arange(length, device=device)
    back = places[:, None] - places
    return (back < 0) | (back >= window)


class Attention(nn.Module):
    def __init__(self, config: ExpertsConfig) -> None:
        super().__init__()
        self.size, self.window = config.head_size, config.window
        self.share = config.heads // config.kv_heads
        self.q = nn.Linear(config.width, config.heads * self.size, bias=False)
        self.k = nn.Linear(config.width, config.kv_heads * self.size, bias=False)
        self.v = nn.Linear(config.width, config.kv_heads * self.size, bias=False)
        self.out = nn.Linear(config.heads * self.size, config.width, bias=False)
        self.rotate = Rotate(config.rotary_base)

    def forward(self, h: Tensor, positions: Tensor) -> Tensor:
        B, T, _ = h.shape
        split = B, T, -1, self.size
        q = self.q(h).view(split).transpose(1, 2)
        k = self.k(h).view(split).transpose(1, 2)
        v = self.v(h).view(split).transpose(1, 2)
        q = self.rotate(q, positions)
        k = self.rotate(k, positions)
        k = k.repeat_interleave(self.share, 1)
        v = v.repeat_interleave(self.share, 1)
        scores = q @ k.mT / self.size**0.5
        far = hidden(T, self.window, h.device)
        scores = scores.masked_fill(far, -torch.inf)
        weights = scores.softmax(dim=-1)
        mixed = weights @ v  # (B, H, T, D)
        mixed = mixed.transpose(1, 2).flatten(2)
        update: Tensor = self.out(mixed)
        return update


class GatedMLP(nn.Module):
    def __init__(self, width: int, neurons: int) -> None:
        super().__init__()
        self.gate = nn.Linear(width, neurons, bias=False)
        self.up = nn.Linear(width, neurons, bias=False)
        self.down = nn.Linear(neurons, width, bias=False)

    def forward(self, h: Tensor) -> Tensor:
        gate = silu(self.gate(h))
        wide = gate * self.up(h)
        update: Tensor = self.down(wide)
        return update


class Experts(nn.Module):
    def __init__(self, config: ExpertsConfig) -> None:
        super().__init__()
        self.active = config.active_experts
        self.router = nn.Linear(config.width, config.experts, bias=False)
        sizes = config.width, config.expert_width
        self.experts = nn.ModuleList(GatedMLP(*sizes) for _ in range(config.experts))

    def forward(self, h: Tensor) -> Tensor:
        scores = self.router(h)  # (B, T, E)
        best, chosen = scores.topk(self.active)
        shares = best.softmax(dim=-1)  # (B, T, K)
        update = torch.zeros_like(h)
        for n, expert in enumerate(self.experts):
            b, t, k = torch.where(chosen == n)
            part = shares[b, t, k, None] * expert(h[b, t])
            update = update.index_put((b, t), part, accumulate=True)
        return update


class Block(nn.Module):
    def __init__(self, config: ExpertsConfig, index: int) -> None:
        super().__init__()
        self.attn_norm = nn.RMSNorm(config.width, config.norm_eps)
        self.attention = Attention(config)
        self.mlp_norm = nn.RMSNorm(config.width, config.norm_eps)
        self.mlp = Experts(config) if index else GatedMLP(config.width, config.mlp_width)

    def forward(self, x: Tensor, positions: Tensor) -> Tensor:
        h = self.attn_norm(x)
        update: Tensor = self.attention(h, positions)
        x = x + update
        h = self.mlp_norm(x)
        update = self.mlp(h)
        stream: Tensor = x + update
        return stream


class MixtureOfExperts(nn.Module):
    def __init__(self, config: ExpertsConfig) -> None:
        super().__init__()
        self.config = config
        self.token_table = Table(config.vocab_size, config.width)
        self.blocks = nn.ModuleList(Block(config, index) for index in range(config.layers))
        self.final_norm = nn.RMSNorm(config.width, config.norm_eps)
        self.unembed = nn.Linear(config.width, config.vocab_size, bias=False)
        self.unembed.weight = self.token_table.weight

    def forward(self, ids: Tensor) -> Tensor:
        positions = torch.arange(ids.shape[1]).to(ids)[None]
        x = self.token_table(ids)
        for block in self.blocks:
            x = block(x, positions)
        h = self.final_norm(x)
        logits: Tensor = self.unembed(h)
        return logits
