"""A GPT whose norms follow the residual adds, as in the first transformer.

Shapes: B sequences of T tokens, C channels, H heads of D channels, M neurons in an MLP, and
V tokens in the vocabulary.
"""

import torch
from torch import Tensor

from gptwalk.model.attention import Attend, attention
from gptwalk.model.gpt import GPT, split_heads


class PostNormGPT(GPT):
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
            qkv = block.qkv(x)  # (B, T, 3C)
            q, k, v = split_heads(block, qkv)  # (B, H, T, D)
            mixed = attend(block, q, k, v)  # (B, H, T, D)
            update = block.attn_out(mixed)  # (B, T, C)
            x = x + update  # (B, T, C)
            x = block.attn_norm(x)  # (B, T, C)
            wide = block.mlp_up(x)  # (B, T, M)
            wide = block.activation(wide)  # (B, T, M)
            update = block.mlp_down(wide)  # (B, T, C)
            x = x + update  # (B, T, C)
            x = block.mlp_norm(x)  # (B, T, C)
        h = self.final_norm(x)  # (B, T, C)
        logits = self.unembed(h)  # (B, T, V)
        return logits
