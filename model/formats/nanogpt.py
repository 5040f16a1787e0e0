"""nanoGPT's ckpt.pt."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import BaseModel, JsonValue, PositiveInt
from torch import Tensor

from gptwalk.model.config import GPTConfig, Layers
from gptwalk.model.errors import UserError
from gptwalk.model.formats import files, names, pickles, vocabulary
from gptwalk.model.formats.hf_tokenizer import GPT2_TOKENS, gpt2_tokenizer
from gptwalk.model.formats.hints import Hints
from gptwalk.model.formats.weights import fits_with_padding, matrix_shape, unpadded
from gptwalk.model.language_model import LanguageModel
from gptwalk.model.text.tokenizer import Tokenizer

_LEVELS_UP = 3  # from the checkpoint's folder to nanoGPT's: out/, or out/run/, or the same


class _Arguments(BaseModel, extra="allow"):
    n_layer: Layers
    n_head: PositiveInt
    n_embd: PositiveInt
    block_size: PositiveInt
    # The weights tell these, and the oldest files lack some.
    vocab_size: object = None
    bias: object = None
    dropout: object = None


def read(saved: Mapping[Any, Any], path: Path, hints: Hints) -> LanguageModel:
    with files.checking(path):
        sizes = _Arguments.model_validate(saved["model_args"])
    for setting, value in (sizes.model_extra or {}).items():
        raise UserError(
            f"{path.name} has {setting:.80}={value!r:.80} in its model_args, which nanoGPT does "
            "not. It comes from a changed model, and gptwalk runs only the original.",
            code="unsupported_model",
        )
    weights = names.renamed(pickles.state_dict(saved.get("model"), path), names.GPT2)
    rows, _ = matrix_shape(weights, "token_table.weight")
    table, head = weights["token_table.weight"], weights.get("unembed.weight")
    bias = "final_norm.bias" in weights
    config = GPTConfig(
        vocab_size=rows,
        context=sizes.block_size,
        layers=sizes.n_layer,
        heads=sizes.n_head,
        width=sizes.n_embd,
        head_size=max(1, sizes.n_embd // sizes.n_head),
        mlp_width=4 * sizes.n_embd,
        activation="gelu",
        bias=bias,
        qkv_bias=bias,
        tied=head is None or (head.dtype == table.dtype and head.equal(table)),
    )
    tokenizer, words = _tokenizer(saved, path, rows, hints)
    card: dict[str, JsonValue] = {
        "description": "Trained by nanoGPT",
        "notes": [f"The vocabulary is {words}."],
        **_progress(saved),
    }
    return LanguageModel(unpadded(config, weights, tokenizer.size), tokenizer, card)


def _tokenizer(
    saved: Mapping[Any, Any], path: Path, rows: int, hints: Hints
) -> tuple[Tokenizer, str]:
    if not hints.vocab and fits_with_padding(GPT2_TOKENS, rows):
        return gpt2_tokenizer(), "GPT-2's"
    source = hints.vocab or (_own_meta(saved, path) if hints.look_around else None)
    found = vocabulary.read_vocabulary(source or vocabulary.beside(path), rows, hints.encoding)
    return found.tokenizer, f"the {rows:,} characters of {found.file}"


def _own_meta(saved: Mapping[Any, Any], path: Path) -> Path | None:
    """data/DATASET/meta.pkl in the nanoGPT folder. The dataset's name may not lead elsewhere."""
    config = saved.get("config")
    dataset = config.get("dataset") if isinstance(config, Mapping) else None
    for folder in path.resolve().parents[:_LEVELS_UP]:
        for meta in sorted(folder.glob(f"data/*/{vocabulary.META}")):
            if meta.parent.name == dataset:
                return meta
    return None


def _progress(saved: Mapping[Any, Any]) -> dict[str, JsonValue]:
    loss, steps = saved.get("best_val_loss"), saved.get("iter_num")
    if isinstance(loss, Tensor) and loss.is_cpu and loss.numel() == 1:
        loss = loss.item()
    # Before its first check, nanoGPT holds 1e9 here.
    measured = isinstance(loss, float) and math.isfinite(loss) and loss < 1e9
    return {
        "validation_loss": round(loss, 4) if measured and loss is not None else None,
        "steps": steps if isinstance(steps, int) else None,
    }
