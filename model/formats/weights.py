"""Rearranging other programs' weights, whose names and shapes cannot be trusted."""

from collections.abc import Sequence

import torch
from torch import Tensor

from gptwalk.model.config import GPTConfig, LlamaConfig
from gptwalk.model.errors import CheckpointError
from gptwalk.model.networks import Network, assemble

Weights = dict[str, Tensor]
_MOST_PADDING = 1024  # tables are rounded up to a multiple of a power of two, for speed


def matrix_shape(weights: Weights, name: str) -> tuple[int, int]:
    if name not in weights:
        raise CheckpointError(f"The weights lack {name!r}. Save the whole model again.")
    shape = weights[name].shape
    if len(shape) != 2 or 0 in shape:
        raise CheckpointError(f"The weight {name!r} has shape {list(shape)}, and is no matrix.")
    return shape[0], shape[1]


def join_qkv(weights: Weights, layer: int, parts: Sequence[tuple[str, int]], width: int) -> None:
    """Replace a block's `parts`, each a module's name and its rows, with one matrix."""
    names = {f"blocks.{layer}.{module}.weight": rows for module, rows in parts}
    for name, rows in names.items():
        if (shape := matrix_shape(weights, name)) != (rows, width):
            raise CheckpointError(
                f"The weight {name!r} has shape {list(shape)}, "
                f"but the model's settings need {[rows, width]}."
            )
    weights[f"blocks.{layer}.qkv.linear.weight"] = torch.cat([weights.pop(name) for name in names])


def fits_with_padding(tokens: int, rows: int) -> bool:
    return 0 <= rows - tokens < _MOST_PADDING


def unpadded(config: GPTConfig | LlamaConfig, weights: Weights, tokens: int) -> Network:
    """The network without the rows that stand for no token, so that none can be drawn."""
    tables = ["token_table.weight"] if config.tied else ["token_table.weight", "unembed.weight"]
    kept = {name: value for name, value in weights.items() if name != "unembed.weight"}
    for name in tables:
        padded = matrix_shape(weights, name)[0] == config.vocab_size
        kept[name] = weights[name][:tokens] if padded else weights[name]
    return assemble(config.model_copy(update={"vocab_size": tokens}), kept)
