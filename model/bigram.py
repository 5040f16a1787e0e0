"""The simplest language model: a table of which token tends to follow which."""

from collections.abc import Sequence

from torch import Tensor, nn

from gptwalk.model.attention import Attend, attention
from gptwalk.model.gpt import Block
from gptwalk.model.parts.config import BigramConfig
from gptwalk.model.parts.layers import Table


class Bigram(nn.Module):
    blocks: Sequence[Block] = ()

    def __init__(self, config: BigramConfig) -> None:
        super().__init__()
        self.config = config
        self.next_table = Table(config.vocab_size, config.vocab_size)

    def forward(
        self, ids: Tensor, positions: Tensor | None = None, attend: Attend = attention
    ) -> Tensor:
        """Each token's row is its prediction. Position and the other tokens play no part."""
        logits = self.next_table(ids)  # (B, T, V)
        return logits
