"""A Hugging Face model's tokenizer, from whichever files it came with."""

from pathlib import Path

import tokenizers
from pydantic import BaseModel, RootModel

from gptwalk.model import hub
from gptwalk.model.errors import CheckpointError
from gptwalk.model.formats import files, hf_layout
from gptwalk.model.formats.hf_config import Ends
from gptwalk.model.formats.weights import fits_with_padding
from gptwalk.model.text.subwords import SubwordTokenizer

GPT2_TOKENS = 50257
_END_OF_TEXT = "<|endoftext|>"


class _Added(BaseModel):
    content: str


class _Settings(BaseModel):
    added_tokens_decoder: dict[int, _Added] = {}
    add_prefix_space: bool | None = None


def gpt2_tokenizer() -> SubwordTokenizer:
    end = GPT2_TOKENS - 1
    return SubwordTokenizer(files.read_text(hub.gpt2_tokenizer_file()), end, [end])


def read_tokenizer(folder: Path, rows: int, ends: Ends) -> SubwordTokenizer:
    """For a network whose token table has `rows`."""
    path = folder / hf_layout.TOKENIZER
    if path.exists():
        definition = files.read_text(path)
    elif (folder / hf_layout.MERGES).exists():
        path, definition = folder / hf_layout.VOCABULARY, _from_merges(folder)
    elif fits_with_padding(GPT2_TOKENS, rows):  # a fine-tune, saved without GPT-2's tokenizer
        definition = gpt2_tokenizer().definition
    else:
        raise CheckpointError(
            f"The model {folder.name} has no {hf_layout.TOKENIZER}, nor {hf_layout.VOCABULARY} "
            f"and {hf_layout.MERGES}. Save its tokenizer beside it with `save_pretrained`."
        )
    end_ids = ends.end_ids
    if (generation := folder / hf_layout.GENERATION).exists():
        end_ids = [*end_ids, *files.read_json(generation, Ends).end_ids]
    # A model trained from scratch often keeps GPT-2's ids in its config, past its own table.
    starts = end_ids if ends.bos_token_id is None else [ends.bos_token_id, *end_ids]
    start_id = next((token for token in starts if 0 <= token < rows), 0)
    tokenizer = SubwordTokenizer(definition, start_id, end_ids)
    if not fits_with_padding(tokenizer.size, rows):
        raise files.damaged(path, f"it has {tokenizer.size} tokens, but the network has {rows}")
    return tokenizer


def _from_merges(folder: Path) -> str:
    settings, path = _Settings(), folder / "tokenizer_config.json"
    if path.exists():
        settings = files.read_json(path, _Settings)
    added = {token: each.content for token, each in settings.added_tokens_decoder.items()}
    if (path := folder / hf_layout.ADDED).exists():
        ids = files.read_json(path, RootModel[dict[str, int]]).root
        added |= {token: text for text, token in ids.items()}
    vocabulary = files.read_json(folder / hf_layout.VOCABULARY, RootModel[dict[str, int]]).root
    lines = files.read_text(folder / hf_layout.MERGES).split("\n")
    merges = [tuple(line.split()) for line in lines if line.strip() and line[:8] != "#version"]
    if not merges:
        raise files.damaged(folder / hf_layout.MERGES, "it lists no merges")
    try:
        built = tokenizers.Tokenizer(tokenizers.models.BPE(vocabulary, merges))  # type: ignore[arg-type]
    except Exception as error:  # the library raises nothing narrower
        raise files.damaged(folder / hf_layout.MERGES, str(error)) from None
    built.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel(bool(settings.add_prefix_space))
    built.decoder = tokenizers.decoders.ByteLevel()
    known = [_END_OF_TEXT] if _END_OF_TEXT in vocabulary else []
    built.add_special_tokens([*known, *(added[token] for token in sorted(added))])
    definition: str = built.to_str()
    return definition
