"""A GPT whose norms follow the residual adds, as in the first transformer.

Shapes: B sequences of T tokens, C channels, H heads of D channels, V tokens in the vocabulary.
"""

from torch import Tensor

from gptwalk.model.attention import Attend
from gptwalk.model.gpt import GPT


class PostNormGPT(GPT):
    def forward(self, ids: Tensor, positions: Tensor, attend: Attend) -> Tensor:
        """Score every possible next token, at every position: (B, T) -> (B, T, V)."""
        tokens = self.token_table(ids)
        places = self.position_table(positions)
        x = tokens + places
        for block in self.blocks:
            q, k, v = block.qkv(x)
            mixed = attend(block, q, k, v)
            update = block.attn_out(mixed)
            x = x + update
            x = block.attn_norm(x)
            wide = block.mlp_up(x)
            wide = block.activation(wide)
            update = block.mlp_down(wide)
            x = x + update
            x = block.mlp_norm(x)
        h = self.final_norm(x)
        logits = self.unembed(h)
        return logits
