"""A network with one byte for each weight, which reads one token at a time.

A product with one row waits for memory, and is a weighted sum of the matrix's columns. That is
`embedding_bag`, which has an 8-bit form that prefetches and runs on torch's own threads. Only the
weights are rounded, so large activations do no harm.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial

import torch
from torch import Tensor
from torch.nn.functional import pad

from gptwalk.model.assembly.language_model import LanguageModel
from gptwalk.model.engine.linears import Product, with_products

_STRIP = 96  # outputs: their sums stay in registers, and for each input they share a scale
_RUNS = 3
_STRIPS_AT_ONCE = 8  # while the weights are rounded


class ByteLinear(Product):
    def __init__(
        self, weight: Tensor, bias: Tensor | None, pause: Callable[[], None] = lambda: None
    ) -> None:
        super().__init__()
        self._outputs, inputs = weight.shape
        pieces = []
        for rows in weight.split(_STRIP * _STRIPS_AT_ONCE):
            pause()
            strips = pad(rows, (0, 0, 0, -len(rows) % _STRIP)).unflatten(0, (-1, _STRIP))
            by_input = strips.mT.contiguous().view(-1, _STRIP)  # (strips × in, _STRIP)
            rounded = torch.ops.quantized.embedding_bag_byte_prepack(by_input)
            pieces.append(rounded.unflatten(0, (-1, inputs))[:, _stored_order(inputs)])
        self.pieces = torch.cat(pieces).flatten(0, 1)
        self._strips = len(self.pieces) // inputs
        self._places, self._starts = _bags(self._strips, inputs)
        self._bias = None if bias is None else bias.data

    def forward(self, x: Tensor) -> Tensor:
        """(1, 1, in) -> (1, 1, out)"""
        factors = x.expand(self._strips, 1, -1).contiguous().view(-1)
        y: Tensor = torch.ops.quantized.embedding_bag_byte_rowwise_offsets.default(
            self.pieces, self._places, self._starts, False, 0, False, factors, None, True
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


@torch.inference_mode()
def bytewise(model: LanguageModel, pause: Callable[[], None] = lambda: None) -> LanguageModel:
    network = with_products(model.listed, partial(ByteLinear, pause=pause))
    # One large tensor gets huge pages, which are quicker to read.
    products = [each for each in network.modules() if isinstance(each, ByteLinear)]
    together = torch.cat([each.pieces for each in products])
    for each, own in zip(products, together.split([len(p.pieces) for p in products]), strict=True):
        each.pieces = own
    return replace(model, network=network)
