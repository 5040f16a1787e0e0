"""Every choice that a training run makes. Imports no torch."""

from typing import Literal, Self

from pydantic import BaseModel, Field, ValidationError

from gptwalk.model.base.errors import UserError
from gptwalk.model.parts.config import Activation, BigramConfig, Config, GPTConfig

_HUGE = 1e30  # still fits in float32


class Shape(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    """The knobs that make a new network. A model to fine-tune has settled them already."""

    architecture: Literal["gpt", "bigram"] = Field(default="gpt", description="Which network.")
    vocabulary: Literal["characters", "words"] = Field(
        default="characters", description="What a token is."
    )
    layers: int = Field(default=2, ge=1, le=256, description="Blocks.")
    heads: int = Field(default=4, ge=1, description="Attention heads in a block.")
    width: int = Field(default=96, ge=1, description="Channels of the residual stream.")
    activation: Activation = Field(default="gelu", description="The MLP's activation.")
    bias: bool = Field(default=False, description="Biases, except in q, k and v.")
    tied: bool = Field(default=True, description="Score with the token table's own weights.")
    start: Literal["tuned", "gpt2"] = Field(
        default="tuned", description="How the first weights are drawn."
    )


class Recipe(Shape, frozen=True):
    context: int = Field(default=64, ge=1, description="The most tokens that a pass reads.")
    window: int | None = Field(
        default=None, ge=1, description="Tokens in a training window, if fewer than the context."
    )
    batch: int = Field(default=32, ge=1, description="Windows in a step.")
    steps: int = Field(default=250, ge=1, description="How many steps to take.")
    seconds: float | None = Field(
        default=None, gt=0, description="Fit the whole schedule into this time, whatever the steps."
    )
    seed: int = Field(default=0, ge=0, lt=2**63, description="Decides all that is random.")

    optimiser: Literal["muon", "adamw"] = Field(
        default="muon", description="What updates the blocks' matrices. AdamW does the rest."
    )
    learning_rate: float = Field(default=0.01, gt=0, le=_HUGE, description="AdamW's peak rate.")
    muon_rate: float = Field(default=0.045, gt=0, le=_HUGE, description="Muon's peak rate.")
    momentum: float = Field(default=0.85, ge=0, lt=1, description="Muon's momentum.")
    beta1: float = Field(default=0.8, ge=0, lt=1, description="AdamW's momentum.")
    beta2: float = Field(default=0.99, ge=0, lt=1, description="AdamW's memory of gradient size.")
    warmup: int = Field(default=10, ge=0, description="Steps over which the rates rise.")
    schedule: Literal["linear", "cosine", "constant"] = Field(
        default="linear", description="How the rates fall."
    )
    clip: float = Field(default=0.0, ge=0, description="The largest gradient norm; 0 is no limit.")

    weight_decay: float = Field(default=0.0, ge=0, description="Pulls matrices towards zero.")
    dropout: float = Field(default=0.0, ge=0, lt=1, description="The share of channels dropped.")
    noise: float = Field(
        default=0.0, ge=0, lt=1, description="The share of input tokens replaced at random."
    )

    precision: Literal["auto", "float32", "bfloat16", "float16"] = Field(
        default="auto", description="For matrix products; auto is the fastest on this device."
    )
    storage: Literal["float32", "float16"] = Field(
        default="float32", description="For the saved weights."
    )
    checks: int = Field(default=10, ge=1, description="How often to measure validation loss.")
    check_tokens: int = Field(default=8192, ge=1, description="Tokens that each check reads.")

    def changed(self, **knobs: object) -> Self:
        """A copy with other values for some knobs, each checked."""
        try:
            return self.model_validate(self.model_dump() | knobs)
        except ValidationError as error:
            first = error.errors()[0]
            knob = str(first["loc"][0])
            raise UserError(
                f"{flag(knob)} cannot be {first['input']}. {first['msg']}.", param=knob
            ) from None

    def config(self, vocab_size: int) -> Config:
        if self.architecture == "bigram":
            return BigramConfig(vocab_size=vocab_size, context=self.context)
        if self.width % self.heads:
            raise UserError(
                f"A width of {self.width} cannot be shared equally among {self.heads} heads. "
                "Make --width a multiple of --heads.",
                param="width",
            )
        return GPTConfig(
            vocab_size=vocab_size,
            context=self.context,
            layers=self.layers,
            heads=self.heads,
            width=self.width,
            head_size=self.width // self.heads,
            mlp_width=4 * self.width,
            activation=self.activation,
            bias=self.bias,
            qkv_bias=False,
            unembed_bias=self.bias and not self.tied,
            tied=self.tied,
            dropout=self.dropout,
        )


def flag(knob: str) -> str:
    return "--" + knob.replace("_", "-")
