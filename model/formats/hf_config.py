"""Hugging Face's config.json as our config. What we would run wrongly is refused by name."""

from pathlib import Path
from typing import Any

from pydantic import BaseModel, NonNegativeInt, PositiveFloat, PositiveInt

from gptwalk.model.base.errors import UserError
from gptwalk.model.formats import files
from gptwalk.model.parts.config import Activation, GPTConfig, Layers, LlamaConfig

CONFIG = "config.json"
_ACTIVATIONS: dict[str, Activation] = {
    "gelu_new": "gelu_tanh",
    "gelu_fast": "gelu_tanh",
    "gelu_pytorch_tanh": "gelu_tanh",
    "gelu": "gelu",
    "relu": "relu",
}


class Ends(BaseModel):
    """As both config.json and generation_config.json give them."""

    bos_token_id: NonNegativeInt | None = None
    eos_token_id: int | list[int] | None = None

    @property
    def end_ids(self) -> list[int]:
        ends = self.eos_token_id
        return [ends] if isinstance(ends, int) else ends or []


class _Any(Ends):
    model_type: str
    architectures: list[str] | None = None
    quantization_config: Any = None


class _GPT2(_Any):
    vocab_size: PositiveInt = 50257
    n_positions: PositiveInt = 1024
    n_layer: Layers = 12
    n_head: PositiveInt = 12
    n_embd: PositiveInt = 768
    n_inner: PositiveInt | None = None
    activation_function: str = "gelu_new"
    layer_norm_epsilon: PositiveFloat = 1e-5
    tie_word_embeddings: bool = True
    scale_attn_weights: bool = True
    scale_attn_by_inverse_layer_idx: bool = False
    add_cross_attention: bool = False
    bos_token_id: NonNegativeInt | None = 50256
    eos_token_id: int | list[int] | None = 50256

    def ours(self) -> GPTConfig:
        _require("activation_function", self.activation_function, *_ACTIVATIONS)
        _require("add_cross_attention", self.add_cross_attention, False)
        return GPTConfig(
            vocab_size=self.vocab_size,
            context=self.n_positions,
            layers=self.n_layer,
            heads=self.n_head,
            width=self.n_embd,
            head_size=max(1, self.n_embd // self.n_head),
            mlp_width=self.n_inner or 4 * self.n_embd,
            activation=_ACTIVATIONS[self.activation_function],
            norm_eps=self.layer_norm_epsilon,
            tied=self.tie_word_embeddings,
            score_scale=None if self.scale_attn_weights else 1.0,
            scale_by_layer=self.scale_attn_by_inverse_layer_idx,
        )


class _Rope(BaseModel):
    rope_type: str = "default"
    type: str = "default"  # its older name
    rope_theta: PositiveFloat | None = None
    partial_rotary_factor: float = 1.0


class _Llama(_Any):
    vocab_size: PositiveInt = 32000
    max_position_embeddings: PositiveInt = 2048
    num_hidden_layers: Layers = 32
    num_attention_heads: PositiveInt = 32
    num_key_value_heads: PositiveInt | None = None
    hidden_size: PositiveInt = 4096
    head_dim: PositiveInt | None = None
    intermediate_size: PositiveInt = 11008
    hidden_act: str = "silu"
    rms_norm_eps: PositiveFloat = 1e-6
    tie_word_embeddings: bool = False
    attention_bias: bool = False
    mlp_bias: bool = False
    rope_theta: PositiveFloat = 10000.0
    rope_interleaved: bool = False
    partial_rotary_factor: float = 1.0
    rope_scaling: _Rope | None = None
    rope_parameters: _Rope | None = None  # replaces the settings above since transformers 5
    bos_token_id: NonNegativeInt | None = 1
    eos_token_id: int | list[int] | None = 2

    def ours(self) -> LlamaConfig:
        _require("hidden_act", self.hidden_act, "silu", "swish")
        for setting in ("attention_bias", "mlp_bias", "rope_interleaved"):
            _require(setting, getattr(self, setting), False)
        _require("partial_rotary_factor", self.partial_rotary_factor, 1.0)
        rope = self.rope_scaling or self.rope_parameters or _Rope()
        place = "rope_scaling" if self.rope_scaling else "rope_parameters"
        for setting in ("rope_type", "type", "partial_rotary_factor"):
            _require(f"{place}.{setting}", getattr(rope, setting), getattr(_Rope(), setting))
        heads = self.num_attention_heads
        return LlamaConfig(
            vocab_size=self.vocab_size,
            context=self.max_position_embeddings,
            layers=self.num_hidden_layers,
            heads=heads,
            kv_heads=self.num_key_value_heads or heads,
            width=self.hidden_size,
            head_size=self.head_dim or self.hidden_size // heads,
            mlp_width=self.intermediate_size,
            norm_eps=self.rms_norm_eps,
            rotary_base=rope.rope_theta or self.rope_theta,
            tied=self.tie_word_embeddings,
        )


def read_config(path: Path) -> tuple[GPTConfig | LlamaConfig, Ends]:
    kind = files.read_json(path, _Any)
    _require("model_type", kind.model_type, "gpt2", "llama")
    _require("quantization_config", kind.quantization_config, None)
    for name in kind.architectures or []:
        if "Classification" in name or "QuestionAnswering" in name:
            _require("architectures", name, "GPT2LMHeadModel", "LlamaForCausalLM")
    theirs: _GPT2 | _Llama = (
        files.read_json(path, _GPT2) if kind.model_type == "gpt2" else files.read_json(path, _Llama)
    )
    with files.checking(path):
        return theirs.ours(), theirs


def _require(setting: str, value: object, *supported: object) -> None:
    if value not in supported:
        raise UserError(
            f"This model has {setting}={value!r:.80}, and gptwalk's own code runs only "
            f"{' or '.join(map(repr, supported))}. To walk it, give its folder to --model.",
            code="unsupported_model",
        )
