"""A network with one byte for each weight, which reads one token at a time.

A product with one row waits for memory, and is a weighted sum of the matrix's columns. That is
`embedding_bag`, which has an 8-bit form that prefetches and runs on torch's own threads. Only the
weights are rounded, so large activations do no harm.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cache

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from gptwalk.model.assembly.language_model import LanguageModel
from gptwalk.model.base.memory import release_freed
from gptwalk.model.engine.linears import Product, TiledLinear, with_products

_STRIP = 96  # outputs: their sums stay in registers, and for each input they share a scale
_SCALE_BYTES = 8
_RUNS = 3
_STRIPS_AT_ONCE = 8  # while the weights are rounded


class ByteLinear(Product):
    def __init__(
        self,
        weight: Tensor,
        bias: Tensor | None,
        room: Tensor,
        pause: Callable[[], None] = lambda: None,
    ) -> None:
        """It keeps its bytes in `room`, from `rooms_for`."""
        super().__init__()
        self._outputs, inputs = weight.shape
        self._strips, self._pieces = len(room) // inputs, room
        shares = room.unflatten(0, (-1, inputs)).split(_STRIPS_AT_ONCE)
        for rows, share in zip(weight.split(_STRIP * _STRIPS_AT_ONCE), shares, strict=True):
            pause()
            strips = pad(rows, (0, 0, 0, -len(rows) % _STRIP)).unflatten(0, (-1, _STRIP))
            by_input = strips.mT.contiguous().view(-1, _STRIP)  # (strips × in, _STRIP)
            rounded = torch.ops.quantized.embedding_bag_byte_prepack(by_input)
            share.copy_(rounded.unflatten(0, (-1, inputs))[:, _stored_order(inputs)])
        self._places, self._starts = _bags(self._strips, inputs)
        self._bias = None if bias is None else bias.data

    def forward(self, x: Tensor) -> Tensor:
        """(1, 1, in) -> (1, 1, out)"""
        factors = x.expand(self._strips, 1, -1).contiguous().view(-1)
        y: Tensor = torch.ops.quantized.embedding_bag_byte_rowwise_offsets.default(
            self._pieces, self._places, self._starts, False, 0, False, factors, None, True
        ).view(1, 1, -1)
        if self._outputs % _STRIP:
            y = y[..., : self._outputs]
        return y if self._bias is None else y.add_(self._bias)


def _stored_order(inputs: int) -> Tensor:
    """Neighbouring inputs are stored apart, since memory serves a few runs faster than one."""
    return torch.cat([torch.arange(inputs)[first::_RUNS] for first in range(_RUNS)])


@cache
def _bags(strips: int, inputs: int) -> tuple[Tensor, Tensor]:
    """The pieces to read, and where each strip's sum starts and ends."""
    starts = torch.arange(strips + 1) * inputs
    return (starts[:-1, None] + _stored_order(inputs).argsort()).flatten().int(), starts.int()


def rooms_for(weights: Iterable[Tensor]) -> Sequence[Tensor]:
    """Parts of one large tensor, which gets huge pages. Those are quicker to read."""
    pieces = [math.ceil(len(weight) / _STRIP) * weight.shape[1] for weight in weights]
    whole = torch.empty(sum(pieces), _STRIP + _SCALE_BYTES, dtype=torch.uint8)
    return whole.split_with_sizes(pieces)


@torch.inference_mode()
def bytewise(model: LanguageModel, pause: Callable[[], None] = lambda: None) -> LanguageModel:
    products = [m for m in model.listed.modules() if isinstance(m, nn.Linear | TiledLinear)]
    rooms = iter(rooms_for(each.weight for each in products))
    network = with_products(model.listed, lambda w, b: ByteLinear(w, b, next(rooms), pause))
    release_freed()
    return replace(model, network=network)
