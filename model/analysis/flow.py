"""What attention really moves between tokens.

Token j sends token i the sum, over the heads, of weight × value × output projection. Its length
says more than the weights do: a head may park its weight on a token whose value is nearly empty.
"""

from collections.abc import Iterator
from functools import partial

import torch
from torch import Tensor

from gptwalk.model.analysis.parameters import parameters_of
from gptwalk.model.tracing.forward_pass import ForwardPass

_SENDERS_AT_ONCE = 128  # so that their parcels stay in the processor's cache


def flow(forward: ForwardPass, layer: int) -> Tensor:
    """(T, T): at [i, j], the length of the vector that token j sent to token i."""
    return forward.measure_attention("flow", layer, partial(_flow, forward))["lengths"]


def main_heads(forward: ForwardPass, layer: int) -> Tensor:
    """(T, T): at [i, j], the head that did most of that sending."""
    return forward.measure_attention("flow", layer, partial(_flow, forward))["heads"]


def _flow(
    forward: ForwardPass, layer: int, attention: Iterator[tuple[slice, Tensor]], values: Tensor
) -> dict[str, Tensor]:
    """The vectors themselves would be T × T × C. A sender's H parcels are only weighted anew for
    each receiver, so their H × H products with each other give every length.
    """
    size, arrives = len(forward.window), _arrives(forward, layer)
    products = _products(forward, layer, values)
    lengths, heads = torch.zeros(size, size), torch.zeros(size, size, dtype=torch.int16)
    for rows, weights in attention:
        keys = weights.shape[-1]
        if arrives is not None:
            weights = weights * arrives[:, rows, None]
        weights = weights.permute(2, 0, 1).contiguous()  # (keys, H, rows)
        parts = (products[:keys] @ weights).mul_(weights)  # of the squared length, by head
        lengths[rows, :keys] = parts.sum(1).clamp_min(0).sqrt().T
        heads[rows, :keys] = parts.max(1).indices.T
    return {"lengths": lengths, "heads": heads}


def _products(forward: ForwardPass, layer: int, values: Tensor) -> Tensor:
    """(T, H, H), between the vectors that a token's heads would send at a weight of 1."""
    program = forward.program
    update = program.if_any("attention update", layer)
    if update and program.module(update):
        matrix = parameters_of(program, update).weight
    else:  # the heads are only laid end to end
        matrix = torch.eye(values[:, 0].numel(), device=forward.model.device)
    projections = matrix.T.unflatten(0, (program.heads, -1))  # (H, D, C)
    found = []
    for some in values.to(matrix.device).split(_SENDERS_AT_ONCE, dim=1):
        parcels = (some @ projections).transpose(0, 1)  # (tokens, H, C)
        found.append(parcels @ parcels.mT)
    return torch.cat(found)


def _arrives(forward: ForwardPass, layer: int) -> Tensor | None:
    """(H, T): 0 where an edit throws away what a head brought to a token. None if none does."""
    program = forward.program
    later = [program.at("blend", layer), *filter(None, [program.if_any("attention update", layer)])]
    cutting = [
        edit
        for edit in forward.edits
        if (edit.op in ("zero", "patch") and any(map(edit.touches, later)))
        or (edit.op == "skip_block" and edit.touches(program.boundaries[layer + 1]))
    ]
    if not cutting:
        return None
    arrives = torch.ones(1, program.heads, len(forward.window), 1, device=forward.model.device)
    for edit in cutting:
        patched = len(forward.model.encode(edit.source)) if edit.source is not None else None
        arrives = edit.apply(arrives, torch.zeros_like(arrives[:, :, :patched]))
    return arrives[0, :, :, 0]
