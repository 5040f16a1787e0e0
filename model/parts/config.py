"""The sizes and choices that define a network."""

from typing import Annotated, Literal, Self

from pydantic import BaseModel, Field, PositiveFloat, PositiveInt, model_validator

Activation = Literal["gelu", "gelu_tanh", "relu", "silu"]
Layers = Annotated[int, Field(ge=1, le=256)]


class GPTConfig(BaseModel, frozen=True, extra="forbid"):
    architecture: Literal["gpt", "post_norm"] = "gpt"
    vocab_size: PositiveInt
    context: PositiveInt  # the most tokens that one pass can read
    layers: Layers
    heads: PositiveInt
    width: PositiveInt
    head_size: PositiveInt
    mlp_width: PositiveInt
    activation: Activation = "gelu_tanh"
    rms_norm: bool = Field(default=False, exclude_if=lambda rms: not rms)  # in place of LayerNorm
    norm_eps: PositiveFloat = 1e-5
    bias: bool = True  # in the norms, the MLP and attention's output
    qkv_bias: bool = True
    unembed_bias: bool = False
    tied: bool = True  # `unembed` shares the token table's weights
    dropout: float = Field(default=0.0, ge=0, lt=1)
    score_scale: PositiveFloat | None = None  # in place of 1 / √head_size
    scale_by_layer: bool = False  # the scale is divided by the block's number, counting from 1


class LlamaConfig(BaseModel, frozen=True, extra="forbid"):
    architecture: Literal["llama"] = "llama"
    vocab_size: PositiveInt
    context: int = Field(ge=1, le=2**17)  # no weight's shape bounds it, and it sizes the cache
    layers: Layers
    heads: PositiveInt
    kv_heads: PositiveInt  # each serves heads / kv_heads neighbouring heads
    width: PositiveInt
    head_size: int = Field(ge=2, multiple_of=2)  # its channels turn in pairs
    mlp_width: PositiveInt
    activation: Literal["silu"] = "silu"
    norm_eps: PositiveFloat = 1e-5
    rotary_base: PositiveFloat = 10000.0  # about how much slower the last pair turns than the first
    bias: Literal[False] = False
    tied: bool = True
    dropout: float = Field(default=0.0, ge=0, lt=1)

    @model_validator(mode="after")
    def _groups_are_even(self) -> Self:
        if self.heads % self.kv_heads:
            raise ValueError(f"{self.heads} heads cannot share {self.kv_heads} key-value heads")
        return self


class ExpertsConfig(BaseModel, frozen=True, extra="forbid"):
    """Its first block has one gated MLP, and each later block has `experts` of them."""

    architecture: Literal["experts"] = "experts"
    vocab_size: PositiveInt
    context: int = Field(ge=1, le=2**17)
    window: PositiveInt  # the tokens that a token can see, itself included
    layers: Layers
    heads: PositiveInt
    kv_heads: PositiveInt
    width: PositiveInt
    head_size: int = Field(ge=2, multiple_of=2)
    mlp_width: PositiveInt
    experts: int = Field(ge=1, le=256)
    active_experts: PositiveInt
    expert_width: PositiveInt
    norm_eps: PositiveFloat = 1e-5
    rotary_base: PositiveFloat = 10000.0


class BigramConfig(BaseModel, frozen=True, extra="forbid"):
    architecture: Literal["bigram"] = "bigram"
    vocab_size: PositiveInt
    context: PositiveInt


class RecordedConfig(BaseModel, frozen=True):
    """What was measured of a model whose code is not ours. It is never stored."""

    architecture: Literal["recorded"] = "recorded"
    vocab_size: int
    context: int
    layers: int
    heads: int
    kv_heads: int
    width: int | None
    head_size: int | None
    mlp_width: int | None
    activation: Activation | None
    norm_eps: float | None
    tied: bool


Config = GPTConfig | LlamaConfig | BigramConfig
