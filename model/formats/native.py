"""Our own format: a folder with model.json and the safetensors file that it names.

The weights file is named after its contents and model.json is written last, so a save that is
cut short leaves the previous model whole.
"""

import hashlib
from pathlib import Path
from typing import Annotated, Literal

import safetensors.torch
import torch
from pydantic import BaseModel, Field, JsonValue

from gptwalk.model.assembly.language_model import LanguageModel
from gptwalk.model.assembly.networks import Network, assemble
from gptwalk.model.base.atomic import write_atomically
from gptwalk.model.base.errors import UserError
from gptwalk.model.formats import files
from gptwalk.model.formats.layout import MANIFEST
from gptwalk.model.parts.config import Config, ExpertsConfig
from gptwalk.model.recording.foreign import Foreign
from gptwalk.model.text.characters import CharacterTokenizer
from gptwalk.model.text.subwords import SubwordTokenizer
from gptwalk.model.text.templates import ChatTemplate
from gptwalk.model.text.tokenizer import Tokenizer
from gptwalk.model.text.words import WordTokenizer

VERSION = 1
PARTS = ("weights-*.safetensors", "tokenizer-*.json")
_FileName = Annotated[str, Field(pattern=r"^[\w-]+\.\w+$")]


class _Characters(BaseModel):
    kind: Literal["characters"] = "characters"
    characters: str


class _Words(BaseModel):
    kind: Literal["words"] = "words"
    words: list[Annotated[str, Field(min_length=1)]]


class _Subwords(BaseModel):
    kind: Literal["subwords"] = "subwords"
    file: _FileName
    start_id: int
    end_ids: list[int]


class _Header(BaseModel):
    format: Literal["gptwalk-model"]
    version: int


class Manifest(_Header):
    config: Config | ExpertsConfig = Field(discriminator="architecture")
    tokenizer: _Characters | _Words | _Subwords = Field(discriminator="kind")
    weights: _FileName
    chat_template: ChatTemplate | None = None
    card: dict[str, JsonValue] = {}


def read_manifest(folder: Path) -> Manifest:
    if (version := files.read_json(folder / MANIFEST, _Header).version) != VERSION:
        raise UserError(
            f"The model {folder.name} has format version {version}, and this gptwalk reads "
            f"version {VERSION}. Upgrade gptwalk.",
            code="unsupported_model",
        )
    return files.read_json(folder / MANIFEST, Manifest)


def read(folder: Path) -> LanguageModel:
    manifest = read_manifest(folder)
    tokenizer = _read_tokenizer(manifest.tokenizer, folder)
    if tokenizer.size != manifest.config.vocab_size:
        sizes = f"{tokenizer.size} tokens, but the network has {manifest.config.vocab_size}"
        raise files.damaged(folder / MANIFEST, f"the vocabulary has {sizes}")
    config = manifest.config
    network: Network | Foreign = assemble(config, files.read_weights(folder / manifest.weights))
    if isinstance(config, ExpertsConfig):  # it has no step table
        network = Foreign(network, context=config.context)
    return LanguageModel(network, tokenizer, manifest.card, manifest.chat_template)


def write(model: LanguageModel, folder: Path, dtype: torch.dtype = torch.float32) -> None:
    """Save `model`, with its weights stored as `dtype`. They always load as float32."""
    folder.mkdir(parents=True, exist_ok=True)
    tensors = {
        name: weight.detach().to("cpu", dtype).contiguous()
        for name, weight in model.listed.named_parameters()
    }
    manifest = Manifest(
        format="gptwalk-model",
        version=VERSION,
        config=model.listed.config,
        tokenizer=_write_tokenizer(model.tokenizer, folder),
        weights=_write_part(folder, "weights-{}.safetensors", safetensors.torch.save(tensors)),
        chat_template=model.chat_template,
        card=dict(model.card),
    )
    text = manifest.model_dump_json(indent=2) + "\n"
    write_atomically(folder / MANIFEST, text.encode())
    for pattern in PARTS:
        for part in [*folder.glob(pattern), *folder.glob(f".{pattern}.partial")]:
            if part.name not in text:
                part.unlink()


def _read_tokenizer(stored: _Characters | _Words | _Subwords, folder: Path) -> Tokenizer:
    if isinstance(stored, _Characters):
        return CharacterTokenizer(stored.characters)
    if isinstance(stored, _Words):
        return WordTokenizer(stored.words)
    return SubwordTokenizer(files.read_text(folder / stored.file), stored.start_id, stored.end_ids)


def _write_tokenizer(tokenizer: Tokenizer, folder: Path) -> _Characters | _Words | _Subwords:
    if isinstance(tokenizer, CharacterTokenizer):
        return _Characters(characters=tokenizer.characters)
    if isinstance(tokenizer, WordTokenizer):
        return _Words(words=tokenizer.words)
    assert isinstance(tokenizer, SubwordTokenizer)
    file = _write_part(folder, "tokenizer-{}.json", tokenizer.definition.encode())
    return _Subwords(file=file, start_id=tokenizer.start_id, end_ids=list(tokenizer.end_ids))


def _write_part(folder: Path, pattern: str, data: bytes) -> str:
    name = pattern.format(hashlib.sha256(data).hexdigest()[:12])
    write_atomically(folder / name, data)
    return name
