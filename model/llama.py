"""A Llama: a GPT with plainer norms, rotary positions, shared keys and values, and a gated MLP.

Shapes: B sequences of T tokens, C channels, H heads of D channels, M neurons in an MLP, and
V tokens in the vocabulary. The heads form G groups, and a group shares its keys and values.
"""

from collections.abc import Sequence
from typing import cast

import torch
from torch import Tensor, nn

from gptwalk.model.attention import Attend, attention
from gptwalk.model.parts.config import LlamaConfig
from gptwalk.model.parts.layers import QKV, JoinHeads, Table, Unembed, Update
from gptwalk.model.parts.rotary import Rotate


class Block(nn.Module):
    """The weights of one round of attention and one gated MLP."""

    def __init__(self, config: LlamaConfig, index: int) -> None:
        super().__init__()
        self.index = index
        self.heads, self.groups = config.heads, config.kv_heads
        self.scale: float = config.head_size**-0.5
        self.attn_norm = nn.RMSNorm(config.width, config.norm_eps)
        self.qkv = QKV(config, config.heads + 2 * config.kv_heads, bias=False)
        self.rotate = Rotate(config.rotary_base)
        self.attn_out = JoinHeads(config)  # (B, H, T, D) -> (B, T, C)
        self.mlp_norm = nn.RMSNorm(config.width, config.norm_eps)
        self.mlp_gate = nn.Linear(config.width, config.mlp_width, bias=False)
        self.activation = nn.SiLU()
        self.mlp_up = nn.Linear(config.width, config.mlp_width, bias=False)
        self.mlp_down = Update(config.mlp_width, config)


def split_heads(block: Block, qkv: Tensor) -> tuple[Tensor, ...]:
    """Cut each token's row into heads, and give every head a copy of its group's k and v."""
    heads, groups = block.heads, block.groups
    qkv = qkv.unflatten(-1, (heads + 2 * groups, -1))  # (B, T, H + 2G, D)
    qkv = qkv.transpose(1, 2)  # (B, H + 2G, T, D)
    q, shared = qkv.split_with_sizes([heads, 2 * groups], dim=1)
    shared = shared.repeat_interleave(heads // groups, dim=1)  # (B, 2H, T, D)
    return q, *shared.chunk(2, dim=1)


class Llama(nn.Module):
    def __init__(self, config: LlamaConfig) -> None:
        super().__init__()
        self.config = config
        self.token_table = Table(config.vocab_size, config.width, config.dropout)
        blocks = nn.ModuleList(Block(config, index) for index in range(config.layers))
        self.blocks = cast(Sequence[Block], blocks)
        self.final_norm = nn.RMSNorm(config.width, config.norm_eps)
        self.unembed = Unembed(config.width, config.vocab_size, bias=False)
        if config.tied:
            self.unembed.weight = self.token_table.weight

    def forward(
        self, ids: Tensor, positions: Tensor | None = None, attend: Attend = attention
    ) -> Tensor:
        """Score every possible next token, at every position: (B, T) -> (B, T, V)."""
        if positions is None:
            positions = torch.arange(ids.shape[1], device=ids.device)[None]
        x = self.token_table(ids)  # (B, T, C)
        for block in self.blocks:
            h = block.attn_norm(x)  # (B, T, C)
            qkv = block.qkv(h)  # (B, T, HD + 2GD)
            q, k, v = split_heads(block, qkv)  # (B, H, T, D)
            q = block.rotate(q, positions)  # (B, H, T, D)
            k = block.rotate(k, positions)  # (B, H, T, D)
            mixed = attend(block, q, k, v)  # (B, H, T, D)
            update = block.attn_out(mixed)  # (B, T, C)
            x = x + update  # (B, T, C)
            h = block.mlp_norm(x)  # (B, T, C)
            gate = block.mlp_gate(h)  # (B, T, M)
            gate = block.activation(gate)  # (B, T, M)
            wide = block.mlp_up(h)  # (B, T, M)
            wide = gate * wide  # (B, T, M)
            update = block.mlp_down(wide)  # (B, T, C)
            x = x + update  # (B, T, C)
        h = self.final_norm(x)  # (B, T, C)
        logits = self.unembed(h)  # (B, T, V)
        return logits
