"""What other programs call our modules."""

import re
from collections.abc import Mapping

from torch import Tensor

GPT2 = {  # and nanoGPT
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
LLAMA = {
    "token_table": "embed_tokens",
    "attn_norm": "input_layernorm",
    "attn_out.linear": "self_attn.o_proj",
    "mlp_norm": "post_attention_layernorm",
    "mlp_gate": "mlp.gate_proj",
    "mlp_up": "mlp.up_proj",
    "mlp_down.linear": "mlp.down_proj",
    "final_norm": "norm",
    "unembed": "lm_head",
}
LLAMA2C = {
    "token_table": "tok_embeddings",
    "attn_norm": "attention_norm",
    "attn_out.linear": "attention.wo",
    "mlp_norm": "ffn_norm",
    "mlp_gate": "feed_forward.w1",
    "mlp_up": "feed_forward.w3",
    "mlp_down.linear": "feed_forward.w2",
    "final_norm": "norm",
    "unembed": "output",
}
_KEY = re.compile(
    r"(?:transformer\.|model\.)?(?:(?:h|layers|blocks)\.(?P<layer>\d+)\.)?"
    r"(?P<module>.+)\.(?P<part>\w+)"
)
# Causal masks and rotary speeds. Their own programs ignore the stored ones, and make them afresh.
_CONSTANTS = (".attn.bias", ".attn.masked_bias", ".attention.mask", ".rotary_emb.inv_freq")


def renamed(theirs: Mapping[str, Tensor], names: Mapping[str, str]) -> dict[str, Tensor]:
    """Under our names. A module that `names` lacks keeps its own, for `assemble` to refuse."""
    our_name = {their: our for our, their in names.items()}

    def rename(key: str) -> str:
        if not (match := _KEY.fullmatch(key)):
            return key
        block = "" if match["layer"] is None else f"blocks.{match['layer']}."
        return f"{block}{our_name.get(match['module'], match['module'])}.{match['part']}"

    return {rename(key): value for key, value in theirs.items() if not key.endswith(_CONSTANTS)}


def are_theirs(weights: Mapping[str, Tensor]) -> bool:
    """Whether the token table has the name that Hugging Face gives it."""
    return any("token_table.weight" in renamed(weights, each) for each in (GPT2, LLAMA))
