"""A GPT. Training, serving and tracing all run this one `forward`.

Shapes: B sequences of T tokens, C channels, H heads of D channels, V tokens in the vocabulary.
"""

from collections.abc import Sequence
from typing import cast

from torch import Tensor, nn

from gptwalk.model.attention import Attend
from gptwalk.model.config import GPTConfig
from gptwalk.model.layers import ACTIVATIONS, JoinHeads, SplitHeads, Table, Unembed, Update, norm


class Block(nn.Module):
    """The weights of one round of attention and one MLP."""

    def __init__(self, config: GPTConfig, index: int) -> None:
        super().__init__()
        self.index = index
        self.scale: float = config.head_size**-0.5
        self.attn_norm = norm(config)
        self.qkv = SplitHeads(config)  # (B, T, C) -> three of (B, H, T, D)
        self.attn_out = JoinHeads(config)  # (B, H, T, D) -> (B, T, C)
        self.mlp_norm = norm(config)
        self.mlp_up = nn.Linear(config.width, config.mlp_width, bias=config.bias)
        self.activation = ACTIVATIONS[config.activation]()
        self.mlp_down = Update(config.mlp_width, config)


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

    def forward(self, ids: Tensor, positions: Tensor, attend: Attend) -> Tensor:
        """Score every possible next token, at every position: (B, T) -> (B, T, V)."""
        tokens = self.token_table(ids)
        places = self.position_table(positions)
        x = tokens + places
        for block in self.blocks:
            h = block.attn_norm(x)
            q, k, v = block.qkv(h)
            mixed = attend(block, q, k, v)
            update = block.attn_out(mixed)
            x = x + update
            h = block.mlp_norm(x)
            wide = block.mlp_up(h)
            wide = block.activation(wide)
            update = block.mlp_down(wide)
            x = x + update
        h = self.final_norm(x)
        logits = self.unembed(h)
        return logits
