"""Checking and rearranging other programs' weights, whose names and shapes cannot be trusted."""

import torch
from torch import Tensor

from gptwalk.model.assembly.networks import Network, assemble
from gptwalk.model.base.errors import CheckpointError
from gptwalk.model.parts.config import LlamaConfig

Weights = dict[str, Tensor]
NANOGPT_ROWS = 50304
_MOST_PADDING = 1024  # tables are rounded up to a multiple of a power of two, for speed
_BY_TOKEN = ("token_table.weight", "unembed.weight", "unembed.bias")


def matrix_shape(weights: Weights, name: str) -> tuple[int, int]:
    if name not in weights:
        raise CheckpointError(f"The weights lack {name!r}. Save the whole model again.")
    shape = weights[name].shape
    if len(shape) != 2 or 0 in shape:
        raise CheckpointError(f"The weight {name!r} has shape {list(shape)}, and is no matrix.")
    return shape[0], shape[1]


def is_causal_mask(tensor: Tensor) -> bool:
    """Whether it only tells the future from the past, as attention's own mask does anyway."""
    square = tensor.squeeze()
    if square.ndim != 2 or not 1 < len(square) == square.shape[1] or square.is_complex():
        return False
    past, future = square[0, 0], square[0, 1]
    seen = torch.ones(square.shape, dtype=torch.bool).tril()
    return bool(past != future) and square.equal(torch.where(seen, past, future))


def check_numbers(weights: Weights) -> None:
    for name, weight in weights.items():
        if is_causal_mask(weight):
            continue
        if not weight.is_floating_point():
            raise CheckpointError(
                f"The weight {name!r:.80} is {weight.dtype}. Use the model before quantising."
            )
        if not weight.isfinite().all():
            raise CheckpointError(
                f"The weight {name!r:.80} holds NaN or infinity, so its training had diverged. "
                "Import an earlier checkpoint, or train again with a lower learning rate."
            )


def is_tied(weights: Weights) -> bool:
    """Whether the output's matrix is missing, or equal to the token table."""
    table, head = weights.get("token_table.weight"), weights.get("unembed.weight")
    return table is None or head is None or head.equal(table)


def join_qkv(weights: Weights, layer: int, module: str, config: LlamaConfig) -> str:
    """Join a block's three matrices, and return the new name. `module` has {} for q, k, v."""
    heads = {"q": config.heads, "k": config.kv_heads, "v": config.kv_heads}
    names = {f"blocks.{layer}.{module.format(role)}.weight": count for role, count in heads.items()}
    for name, count in names.items():
        needed = [count * config.head_size, config.width]
        if (shape := list(matrix_shape(weights, name))) != needed:
            raise CheckpointError(
                f"The weight {name!r} has shape {shape}, but the model's settings need {needed}."
            )
    joined = f"blocks.{layer}.qkv.linear.weight"
    weights[joined] = torch.cat([weights.pop(name) for name in names])
    return joined


def fits_with_padding(tokens: int, rows: int) -> bool:
    return 0 <= rows - tokens < _MOST_PADDING


def without_padding(network: Network, tokens: int) -> Network:
    """Less the rows that stand for no token, so that none can be drawn."""
    if tokens == network.config.vocab_size:
        return network
    kept = {
        name: weight[:tokens].clone() if name in _BY_TOKEN else weight
        for name, weight in network.named_parameters()
    }
    return assemble(network.config.model_copy(update={"vocab_size": tokens}), kept)
