"""GPT-2 as Hugging Face stores it, read into our own definition."""

import re
from pathlib import Path

from pydantic import BaseModel, Field, PositiveFloat, PositiveInt
from torch import Tensor

from gptwalk.model.config import Activation, GPTConfig
from gptwalk.model.errors import UserError
from gptwalk.model.formats import files
from gptwalk.model.language_model import LanguageModel
from gptwalk.model.networks import assemble
from gptwalk.model.text.subwords import SubwordTokenizer
from gptwalk.model.text.templates import read_template

_ACTIVATIONS: dict[str, Activation] = {
    "gelu_new": "gelu_tanh",
    "gelu_pytorch_tanh": "gelu_tanh",
    "gelu": "gelu",
    "relu": "relu",
}
# Their name for each of our modules.
MODULE_NAMES = {
    "token_table": "wte",
    "position_table": "wpe",
    "attn_norm": "ln_1",
    "qkv.linear": "attn.c_attn",
    "attn_out.linear": "attn.c_proj",
    "mlp_norm": "ln_2",
    "mlp_up": "mlp.c_fc",
    "mlp_down.linear": "mlp.c_proj",
    "final_norm": "ln_f",
    "unembed": "lm_head",
}
_OURS = {theirs: ours for ours, theirs in MODULE_NAMES.items()}
_KEY = re.compile(r"(?:transformer\.)?(?:h\.(?P<layer>\d+)\.)?(?P<module>.+)\.(?P<part>\w+)")


class _TheirConfig(BaseModel):
    model_type: str
    vocab_size: PositiveInt = 50257
    n_positions: PositiveInt = 1024
    n_layer: int = Field(default=12, ge=1, le=256)
    n_head: PositiveInt = 12
    n_embd: PositiveInt = 768
    n_inner: PositiveInt | None = None
    activation_function: str = "gelu_new"
    layer_norm_epsilon: PositiveFloat = 1e-5
    tie_word_embeddings: bool = True
    scale_attn_weights: bool = True
    scale_attn_by_inverse_layer_idx: bool = False
    add_cross_attention: bool = False
    bos_token_id: int | None = 50256
    eos_token_id: int | list[int] | None = 50256


def read_config(path: Path) -> tuple[GPTConfig, int, int | None]:
    """Our config and the start and end ids. Refuses by name whatever we would run wrongly."""
    theirs = files.read_json(path, _TheirConfig)
    for setting, supported in (
        ("model_type", ["gpt2"]),
        ("activation_function", list(_ACTIVATIONS)),
        ("scale_attn_weights", [True]),
        ("scale_attn_by_inverse_layer_idx", [False]),
        ("add_cross_attention", [False]),
    ):
        if (value := getattr(theirs, setting)) not in supported:
            raise UserError(
                f"This model has {setting}={value!r}, and gptwalk runs only "
                f"{' or '.join(map(repr, supported))}.",
                code="unsupported_model",
            )
    config = GPTConfig(
        vocab_size=theirs.vocab_size,
        context=theirs.n_positions,
        layers=theirs.n_layer,
        heads=theirs.n_head,
        width=theirs.n_embd,
        head_size=max(1, theirs.n_embd // theirs.n_head),
        mlp_width=theirs.n_inner or 4 * theirs.n_embd,
        activation=_ACTIVATIONS[theirs.activation_function],
        norm_eps=theirs.layer_norm_epsilon,
        tied=theirs.tie_word_embeddings,
    )
    end = theirs.eos_token_id
    return config, theirs.bos_token_id or 0, end[0] if isinstance(end, list) else end


def read(folder: Path) -> LanguageModel:
    config, start_id, end_id = read_config(folder / "config.json")
    tokenizer = SubwordTokenizer(files.read_text(folder / "tokenizer.json"), start_id, end_id)
    if tokenizer.size != config.vocab_size:
        sizes = f"{tokenizer.size} tokens, but the network has {config.vocab_size}"
        raise files.damaged(folder / "tokenizer.json", f"it has {sizes}")
    weights = _renamed(files.read_weights(folder / "model.safetensors"))
    if config.tied:
        weights.pop("unembed.weight", None)
    return LanguageModel(assemble(config, weights), tokenizer, chat_template=read_template(folder))


def _renamed(theirs: dict[str, Tensor]) -> dict[str, Tensor]:
    ours = {}
    for key, tensor in theirs.items():
        match = _KEY.fullmatch(key)
        if match and match["module"] == "attn":
            continue  # a stored copy of the causal mask
        if not match or match["module"] not in _OURS:
            ours[key] = tensor  # `assemble` refuses it by name
        elif match["layer"] is None:
            ours[f"{_OURS[match['module']]}.{match['part']}"] = tensor
        else:
            # A block's matrices are stored (in, out). The transposed view copies nothing.
            name = f"blocks.{match['layer']}.{_OURS[match['module']]}.{match['part']}"
            ours[name] = tensor.T if tensor.ndim == 2 else tensor
    return ours
