"""A GPT. Training, serving and tracing all run this one `forward`.

Shapes: B sequences of T tokens, C channels, H heads of D channels, M neurons in an MLP, and
V tokens in the vocabulary.
"""

from collections.abc import Sequence
from typing import cast

import torch
from torch import Tensor, nn

from gptwalk.model.attention import Attend, attention
from gptwalk.model.parts.config import GPTConfig
from gptwalk.model.parts.layers import ACTIVATIONS, QKV, JoinHeads, Table, Unembed, Update, norm


class Block(nn.Module):
    """The weights of one round of attention and one MLP."""

    def __init__(self, config: GPTConfig, index: int) -> None:
        super().__init__()
        self.index = index
        self.heads = config.heads
        self.scale: float = config.head_size**-0.5
        self.attn_norm = norm(config)
        self.qkv = QKV(config, 3 * config.heads, config.qkv_bias)
        self.attn_out = JoinHeads(config)  # (B, H, T, D) -> (B, T, C)
        self.mlp_norm = norm(config)
        self.mlp_up = nn.Linear(config.width, config.mlp_width, bias=config.bias)
        self.activation = ACTIVATIONS[config.activation]()
        self.mlp_down = Update(config.mlp_width, config)


def split_heads(block: Block, qkv: Tensor) -> tuple[Tensor, ...]:
    """Cut each token's row into q, k and v, and each of those into heads. No number changes."""
    qkv = qkv.unflatten(-1, (3, block.heads, -1))  # (B, T, 3, H, D)
    qkv = qkv.permute(2, 0, 3, 1, 4)  # (3, B, H, T, D)
    return qkv.unbind()


class GPT(nn.Module):
    def __init__(self, config: GPTConfig) -> None:
        super().__init__()
        self.config = config
        self.token_table = Table(config.vocab_size, config.width, config.dropout)
        self.position_table = Table(config.context, config.width, config.dropout)
        blocks = nn.ModuleList(Block(config, index) for index in range(config.layers))
        self.blocks = cast(Sequence[Block], blocks)
        self.final_norm = norm(config)
        self.unembed = Unembed(config.width, config.vocab_size, bias=config.unembed_bias)
        if config.tied:
            self.unembed.weight = self.token_table.weight

    def forward(
        self, ids: Tensor, positions: Tensor | None = None, attend: Attend = attention
    ) -> Tensor:
        """Score every possible next token, at every position: (B, T) -> (B, T, V)."""
        if positions is None:
            positions = torch.arange(ids.shape[1], device=ids.device)[None]
        tokens = self.token_table(ids)  # (B, T, C)
        places = self.position_table(positions)  # (1, T, C)
        x = tokens + places  # (B, T, C)
        for block in self.blocks:
            h = block.attn_norm(x)  # (B, T, C)
            qkv = block.qkv(h)  # (B, T, 3C)
            q, k, v = split_heads(block, qkv)  # (B, H, T, D)
            mixed = attend(block, q, k, v)  # (B, H, T, D)
            update = block.attn_out(mixed)  # (B, T, C)
            x = x + update  # (B, T, C)
            h = block.mlp_norm(x)  # (B, T, C)
            wide = block.mlp_up(h)  # (B, T, M)
            wide = block.activation(wide)  # (B, T, M)
            update = block.mlp_down(wide)  # (B, T, C)
            x = x + update  # (B, T, C)
        h = self.final_norm(x)  # (B, T, C)
        logits = self.unembed(h)  # (B, T, V)
        return logits
