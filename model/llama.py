"""A Llama: a GPT with plainer norms, rotary positions, shared keys and values, and a gated MLP.

Shapes: B sequences of T tokens, C channels, H heads of D channels, V tokens in the vocabulary.
"""

from collections.abc import Sequence
from typing import cast

from torch import Tensor, nn

from gptwalk.model.attention import Attend
from gptwalk.model.config import LlamaConfig
from gptwalk.model.layers import GroupedHeads, JoinHeads, Table, Unembed, Update
from gptwalk.model.rotary import Rotate


class Block(nn.Module):
    """The weights of one round of attention and one gated MLP."""

    def __init__(self, config: LlamaConfig, index: int) -> None:
        super().__init__()
        self.index = index
        self.scale: float = config.head_size**-0.5
        self.attn_norm = nn.RMSNorm(config.width, config.norm_eps)
        self.qkv = GroupedHeads(config)  # (B, T, C) -> three of (B, H, T, D)
        self.rotate = Rotate(config.rotary_base)
        self.attn_out = JoinHeads(config)  # (B, H, T, D) -> (B, T, C)
        self.mlp_norm = nn.RMSNorm(config.width, config.norm_eps)
        self.mlp_gate = nn.Linear(config.width, config.mlp_width, bias=False)
        self.activation = nn.SiLU()
        self.mlp_up = nn.Linear(config.width, config.mlp_width, bias=False)
        self.mlp_down = Update(config.mlp_width, config)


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

    def forward(self, ids: Tensor, positions: Tensor, attend: Attend) -> Tensor:
        """Score every possible next token, at every position: (B, T) -> (B, T, V)."""
        x = self.token_table(ids)
        for block in self.blocks:
            h = block.attn_norm(x)
            q, k, v = block.qkv(h)
            q = block.rotate(q, positions)
            k = block.rotate(k, positions)
            mixed = attend(block, q, k, v)
            update = block.attn_out(mixed)
            x = x + update
            h = block.mlp_norm(x)
            gate = block.mlp_gate(h)
            gate = block.activation(gate)
            wide = block.mlp_up(h)
            wide = gate * wide
            update = block.mlp_down(wide)
            x = x + update
        h = self.final_norm(x)
        logits = self.unembed(h)
        return logits
