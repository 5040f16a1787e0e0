"""Small random models."""

import random

import torch

from gptwalk.model.assembly.language_model import LanguageModel
from gptwalk.model.assembly.networks import build
from gptwalk.model.attention import attention
from gptwalk.model.parts.config import BigramConfig, GPTConfig, LlamaConfig
from gptwalk.model.text.characters import CharacterTokenizer

LETTERS = "\n abcdefghijklmnopqrstuvwxyzé🙂"


def toy_model(device="cpu", seed=0, **overrides):
    """Every weight is random, gains and biases too, so that no term can go missing unseen."""
    sizes = {"context": 32, "layers": 3, "heads": 4, "width": 24, "head_size": 6, "mlp_width": 40}
    network = build(GPTConfig(**{"vocab_size": len(LETTERS), **sizes, **overrides}))
    _randomise(network, seed)
    return LanguageModel(network.eval().to(device), CharacterTokenizer(LETTERS))


def bare_toy(device="cpu"):
    """The lecture's choices: ReLU, no biases in the blocks, and a head of its own."""
    choices = {"bias": False, "qkv_bias": False, "tied": False, "unembed_bias": True}
    return toy_model(device, seed=1, activation="relu", head_size=5, **choices)


def toy_bigram(device="cpu"):
    network = build(BigramConfig(vocab_size=len(LETTERS), context=32))
    _randomise(network, seed=2)
    return LanguageModel(network.eval().to(device), CharacterTokenizer(LETTERS))


def toy_llama(device="cpu", **overrides):
    sizes = {"context": 32, "layers": 3, "heads": 4, "width": 24, "head_size": 6, "mlp_width": 40}
    choices = {"vocab_size": len(LETTERS), "kv_heads": 2, "rotary_base": 50.0}
    network = build(LlamaConfig(**{**sizes, **choices, **overrides}))
    _randomise(network, seed=4)
    return LanguageModel(network.eval().to(device), CharacterTokenizer(LETTERS))


def toy_post_norm(device="cpu"):
    return toy_model(device, seed=5, architecture="post_norm")


TOYS = {
    "toy": toy_model,
    "bare-toy": bare_toy,
    "toy-bigram": toy_bigram,
    "toy-llama": toy_llama,
    "toy-post-norm": toy_post_norm,
}


def letters(length, seed=0):
    """A text that every toy can read."""
    return "".join(random.Random(seed).choices(LETTERS, k=length))


def plain_logits(model, ids):
    """(T, V) from the untouched `forward`."""
    with torch.inference_mode():
        return model.network(*model.inputs(ids), attention)[0].cpu()


def save_as_hugging_face(folder, saving=None, **settings):
    """A small random GPT-2 and its tokenizer, saved by Hugging Face's own libraries."""
    from transformers import GPT2Config, GPT2LMHeadModel

    sizes = {"n_positions": 32, "n_layer": 2, "n_head": 3, "n_embd": 24}
    return _save(folder, GPT2LMHeadModel, GPT2Config, sizes | settings, saving)


def save_llama(folder, saving=None, **settings):
    from transformers import LlamaConfig, LlamaForCausalLM

    sizes = {"max_position_embeddings": 32, "num_hidden_layers": 2, "hidden_size": 24}
    sizes |= {"num_attention_heads": 6, "num_key_value_heads": 2, "intermediate_size": 40}
    return _save(folder, LlamaForCausalLM, LlamaConfig, sizes | settings, saving)


def _save(folder, model_class, config_class, settings, saving):
    from tokenizers import ByteLevelBPETokenizer

    tokenizer = ByteLevelBPETokenizer()
    tokenizer.train_from_iterator([letters(2000)], vocab_size=300, special_tokens=["<|endoftext|>"])
    tokens = {"vocab_size": tokenizer.get_vocab_size(), "bos_token_id": 0, "eos_token_id": 0}
    model = model_class(config_class(**tokens | settings))
    _randomise(model, seed=3)
    model.save_pretrained(folder, **saving or {})
    tokenizer.save(str(folder / "tokenizer.json"))
    return model.eval()


def _randomise(network, seed):
    generator = torch.Generator().manual_seed(seed)
    for parameter in network.requires_grad_(False).parameters():
        parameter.normal_(0, 0.4, generator=generator)
