"""The small modules behind the listing's names. Dropout lives here, out of its way."""

from collections.abc import Callable
from functools import partial

from torch import Tensor, nn
from torch.nn.functional import embedding

from gptwalk.model.parts.config import Activation, GPTConfig, LlamaConfig
from gptwalk.model.parts.dropout import dropout

ACTIVATIONS: dict[Activation, Callable[[], nn.Module]] = {
    "gelu": nn.GELU,
    "gelu_tanh": partial(nn.GELU, approximate="tanh"),
    "relu": nn.ReLU,
    "silu": nn.SiLU,
}


def norm(config: GPTConfig) -> nn.Module:
    """Brings each row to a standard size, then applies a learned gain."""
    if config.rms_norm:
        return nn.RMSNorm(config.width, config.norm_eps)
    return nn.LayerNorm(config.width, config.norm_eps, bias=config.bias)


class Table(nn.Embedding):
    """One learned row for each id."""

    __call__: Callable[..., Tensor]

    def __init__(self, rows: int, width: int, dropout: float = 0.0) -> None:
        super().__init__(rows, width)
        self.dropout = dropout

    def forward(self, ids: Tensor) -> Tensor:
        return dropout(embedding(ids, self.weight), self.dropout, self.training)


class QKV(nn.Module):
    """One matrix makes every head's query, key and value, side by side."""

    def __init__(self, config: GPTConfig | LlamaConfig, heads: int, bias: bool) -> None:
        """`heads` counts those of q, k and v together."""
        super().__init__()
        self.linear = nn.Linear(config.width, heads * config.head_size, bias)

    def forward(self, h: Tensor) -> Tensor:
        qkv: Tensor = self.linear(h)
        return qkv


class Update(nn.Module):
    """The last matrix of a branch, whose output is added to the residual stream."""

    def __init__(self, inputs: int, config: GPTConfig | LlamaConfig) -> None:
        super().__init__()
        self.linear = nn.Linear(inputs, config.width, config.bias)
        self.dropout = config.dropout

    def forward(self, h: Tensor) -> Tensor:
        return dropout(self.linear(h), self.dropout, self.training)


class JoinHeads(Update):
    """Lays the heads side by side, then lets one matrix blend them."""

    def __init__(self, config: GPTConfig | LlamaConfig) -> None:
        super().__init__(config.heads * config.head_size, config)

    def forward(self, h: Tensor) -> Tensor:
        return super().forward(h.transpose(1, 2).flatten(2))  # (B, T, H * D)


class Unembed(nn.Linear):
    """One row for each token of the vocabulary, to score against."""

    __call__: Callable[..., Tensor]
