"""GPT-2 and Llama as Hugging Face stores them, read into our own definitions."""

from pathlib import Path

from gptwalk.model.config import GPTConfig, LlamaConfig
from gptwalk.model.formats import files, hf_layout, names, pickles
from gptwalk.model.formats.hf_config import CONFIG, read_config
from gptwalk.model.formats.hf_tokenizer import read_tokenizer
from gptwalk.model.formats.weights import Weights, join_qkv, unpadded
from gptwalk.model.language_model import LanguageModel
from gptwalk.model.text.templates import read_template


def read(folder: Path, weights_file: Path | None = None) -> LanguageModel:
    """`weights_file` is for weights that lack their usual name."""
    config, ends = read_config(folder / CONFIG)
    tokenizer = read_tokenizer(folder, config.vocab_size, ends)
    if not (weights_file := weights_file or hf_layout.weights_in(folder)):
        raise files.damaged(folder / hf_layout.WEIGHTS[0], "the file is missing")
    theirs: Weights = {}
    for shard in hf_layout.shards(weights_file):
        theirs |= pickles.state_dict(pickles.read_checkpoint(shard), shard)
    weights = _gpt2(theirs) if isinstance(config, GPTConfig) else _llama(theirs, config)
    network = unpadded(config, weights, tokenizer.size)
    return LanguageModel(network, tokenizer, chat_template=read_template(folder))


def _gpt2(theirs: Weights) -> Weights:
    # A block's matrices are stored (in, out). The transposed view copies nothing.
    return {
        name: value.T if name.startswith("blocks.") and value.ndim == 2 else value
        for name, value in names.renamed(theirs, names.GPT2).items()
    }


def _llama(theirs: Weights, config: LlamaConfig) -> Weights:
    weights = names.renamed(theirs, names.LLAMA)
    heads = {"q": config.heads, "k": config.kv_heads, "v": config.kv_heads}
    parts = [(f"self_attn.{each}_proj", count * config.head_size) for each, count in heads.items()]
    for layer in range(config.layers):
        join_qkv(weights, layer, parts, config.width)
    return weights
