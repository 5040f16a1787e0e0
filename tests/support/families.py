"""Tiny random models of `transformers`, none of which gptwalk has any code for."""

import torch
from tokenizers import ByteLevelBPETokenizer
from transformers import AutoConfig, AutoModelForCausalLM, PreTrainedTokenizerFast

_SIZES = {
    "vocab_size": 300,
    "hidden_size": 48,
    "intermediate_size": 80,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "max_position_embeddings": 64,
    "initializer_range": 0.2,
    "pad_token_id": 0,
    "bos_token_id": 0,
    "eos_token_id": 0,
}
_SHARING = {"num_key_value_heads": 2, "head_dim": 12}
_EXPERTS = {**_SHARING, "num_local_experts": 4, "num_experts_per_tok": 2}
_SCALED = {"rope_type": "llama3", "rope_theta": 5e5, "factor": 32.0, "low_freq_factor": 1.0}
_SCALED |= {"high_freq_factor": 4.0, "original_max_position_embeddings": 16}
FAMILIES = {
    "qwen3": _SHARING,
    "gemma3_text": {**_SHARING, "sliding_window": 9},
    "mixtral": _EXPERTS,
    "gpt_neox": {},
    "llama": {**_SHARING, "rope_parameters": _SCALED},  # as Llama 3.2 is
    "gemma2": _SHARING,
    "phi3": _SHARING,
    "olmo2": _SHARING,
    "opt": {"ffn_dim": 80, "word_embed_proj_dim": 48},
    "falcon": {},
    "bloom": {},
    "gpt_oss": _EXPERTS,
    "cohere": _SHARING,
}


def saved(family, folder):
    """Writes it to `folder` with a tokenizer, and returns it."""
    config = AutoConfig.for_model(family, **_SIZES, **FAMILIES[family])
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        model = AutoModelForCausalLM.from_config(config, attn_implementation="eager")
    model.save_pretrained(folder)
    words = ByteLevelBPETokenizer()
    words.train_from_iterator(["the cat sat"] * 2, 280, show_progress=False, special_tokens=["<e>"])
    PreTrainedTokenizerFast(tokenizer_object=words, eos_token="<e>").save_pretrained(folder)
    return model.eval().requires_grad_(False)
