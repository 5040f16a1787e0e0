"""The sizes and choices that define a network."""

from typing import Literal

from pydantic import BaseModel, Field, PositiveFloat, PositiveInt

Activation = Literal["gelu", "gelu_tanh", "relu"]


class GPTConfig(BaseModel, frozen=True, extra="forbid"):
    architecture: Literal["gpt"] = "gpt"
    vocab_size: PositiveInt
    context: PositiveInt  # the most tokens that one pass can read
    layers: int = Field(ge=1, le=256)
    heads: PositiveInt
    width: PositiveInt
    head_size: PositiveInt
    mlp_width: PositiveInt
    activation: Activation = "gelu_tanh"
    norm_eps: PositiveFloat = 1e-5
    bias: bool = True  # in the norms, the MLP and attention's output
    qkv_bias: bool = True
    unembed_bias: bool = False
    tied: bool = True  # `unembed` shares the token table's weights
    dropout: float = Field(default=0.0, ge=0, lt=1)


class BigramConfig(BaseModel, frozen=True, extra="forbid"):
    architecture: Literal["bigram"] = "bigram"
    vocab_size: PositiveInt
    context: PositiveInt


Config = GPTConfig | BigramConfig
