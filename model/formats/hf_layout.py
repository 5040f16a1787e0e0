"""The files of a Hugging Face model."""

import re
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, Field

from gptwalk.model.formats import files

# In order of preference. An index names the shards.
WEIGHTS = (
    "model.safetensors",
    "model.safetensors.index.json",
    "pytorch_model.bin",
    "pytorch_model.bin.index.json",
)
TOKENIZER = "tokenizer.json"
VOCABULARY, MERGES, SENTENCEPIECE = "vocab.json", "merges.txt", "tokenizer.model"  # older forms
TOKENIZER_CONFIG = "tokenizer_config.json"
TOKENIZER_EXTRAS = (
    TOKENIZER_CONFIG,
    "special_tokens_map.json",
    "added_tokens.json",
    "chat_template.jinja",
)
GENERATION = "generation_config.json"


class _Index(BaseModel):
    weight_map: dict[str, Annotated[str, Field(pattern=r"^\w[\w.-]*$")]]  # never a path


def shards(weights: Path) -> list[Path]:
    """The files that hold the tensors, given one of `WEIGHTS`."""
    if weights.suffix != ".json":
        return [weights]
    names = set(files.read_json(weights, _Index).weight_map.values())
    return [weights.with_name(name) for name in sorted(names)]


def is_usual_weights(name: str) -> bool:
    """Whether it names the weights as Hugging Face does, or one of their shards."""
    return re.sub(r"-\d+-of-\d+", "", name) in WEIGHTS


def has_tokenizer(folder: Path) -> bool:
    return any((folder / name).exists() for name in (TOKENIZER, MERGES, SENTENCEPIECE))


def weights_in(folder: Path) -> Path | None:
    return next((folder / name for name in WEIGHTS if (folder / name).is_file()), None)
