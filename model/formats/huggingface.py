"""GPT-2 and Llama as Hugging Face stores them, read into our own definitions."""

from pathlib import Path

from pydantic import JsonValue

from gptwalk.model.assembly.language_model import LanguageModel
from gptwalk.model.assembly.networks import assemble
from gptwalk.model.base.errors import CheckpointError
from gptwalk.model.formats import files, hf_layout, lora, names, pickles, tokenizer_files
from gptwalk.model.formats.hf_config import CONFIG, read_config
from gptwalk.model.formats.hints import Hub
from gptwalk.model.formats.weights import Weights, is_tied, join_qkv, without_padding
from gptwalk.model.parts.config import GPTConfig, LlamaConfig

_TABLE, _HEAD = "token_table.weight", "unembed.weight"


def read(
    folder: Path, hub: Hub, weights_file: Path | None = None, adapter: lora.Adapter | None = None
) -> LanguageModel:
    """`weights_file` is for weights that lack their usual name."""
    config, ends = read_config(folder / CONFIG)
    words = adapter.folder if adapter and hf_layout.has_tokenizer(adapter.folder) else folder
    tokenizer, template = tokenizer_files.read_folder(words, config.vocab_size, ends, hub)
    if not (weights_file := weights_file or hf_layout.weights_in(folder)):
        raise files.damaged(folder / hf_layout.WEIGHTS[0], "the file is missing")
    weights: Weights = {}
    for shard in hf_layout.shards(weights_file):
        weights |= _ours(pickles.state_dict(pickles.read_checkpoint(shard), shard), config)
    notes = []
    if config.tied:  # one of the two may have been left out of the file
        shared = weights.get(_TABLE, weights.get(_HEAD))
        weights = weights if shared is None else {_TABLE: shared, _HEAD: shared} | weights
    if adapter:
        _merge(adapter, weights, config)
        notes.append("Its LoRA adapter is merged into the weights of its base model.")
    if config.tied and is_tied(weights):
        weights.pop(_HEAD, None)
    elif config.tied:
        config = config.model_copy(update={"tied": False})
        notes.append(f"{CONFIG} ties lm_head to the token table, but they differ. Both are kept.")
    if isinstance(config, LlamaConfig):
        for layer in range(config.layers):
            join_qkv(weights, layer, "self_attn.{}_proj", config)
    if (last := tokenizer.decode([tokenizer.size - 1])) == f"<|{tokenizer.size - 1}|>":
        notes.append(f"The tokens that were added to it came without names, and go by id: {last}.")
    network = without_padding(assemble(config, weights), tokenizer.size)
    card: dict[str, JsonValue] = {"notes": [*notes]} if notes else {}
    return LanguageModel(network, tokenizer, card, template)


def _ours(theirs: Weights, config: GPTConfig | LlamaConfig, transposed: bool = True) -> Weights:
    if isinstance(config, LlamaConfig):
        return names.renamed(theirs, names.LLAMA)
    # GPT-2 stores a block's matrices as (in, out). The transposed view copies nothing.
    return {
        name: value.T if transposed and name.startswith("blocks.") and value.ndim == 2 else value
        for name, value in names.renamed(theirs, names.GPT2).items()
    }


def _merge(adapter: lora.Adapter, weights: Weights, config: GPTConfig | LlamaConfig) -> None:
    changes, whole = adapter.read()
    weights |= _ours(whole, config)
    for name, change in _ours(changes, config, transposed=False).items():
        if name not in weights or weights[name].shape != change.shape:
            raise CheckpointError(
                f"The adapter's {name!r:.80} does not fit its base model. Check that "
                f"base_model_name_or_path in {lora.ADAPTER_CONFIG} names the right one."
            )
        weights[name] = weights[name] + change
