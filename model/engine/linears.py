"""Faster float32 matrix products, swapped in from outside the listing."""

from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

import torch
from torch import Tensor, nn
from torch.nn.functional import linear

from gptwalk.model.language_model import LanguageModel
from gptwalk.model.networks import swapped

M = TypeVar("M", bound=nn.Module)
_WORTH_PACKING = 2**20  # multiplications: fewer take less time than a call to oneDNN does
_USUAL_ROWS = 8


class Product(nn.Module):
    """Stands in for an `nn.Linear`, whose `weight` and `bias` stay readable."""

    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        super().__init__()
        self.weight, self.bias = weight, bias


class PackedLinear(Product):
    """The same product, from whichever of two layouts of the weights suits the number of rows.

    One row waits for memory, and reads it fastest stored (in, out). Several rows wait for
    arithmetic, which oneDNN does fastest on tiles of its own.
    """

    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        super().__init__(weight, bias)
        by_input = weight.detach().T.contiguous().T  # no copy, for the blocks of a GPT-2 file
        tiles = torch.ops.mkldnn._reorder_linear_weight(weight.detach().contiguous(), _USUAL_ROWS)
        self._operands = by_input, tiles, bias
        outputs, inputs = weight.shape
        self._most_for_plain = max(inputs, _WORTH_PACKING // outputs)  # numbers in `x`

    def forward(self, x: Tensor) -> Tensor:
        by_input, tiles, bias = self._operands
        if x.numel() <= self._most_for_plain:
            return linear(x, by_input, bias)
        y: Tensor = torch.ops.mkldnn._linear_pointwise.default(x, tiles, bias, "none", [], "")
        return y


def accelerated(model: LanguageModel) -> LanguageModel:
    """`model` for inference only, still in float32."""
    on_x86 = torch.backends.mkl.is_available() and torch.backends.mkldnn.is_available()
    if model.device.type != "cpu" or not on_x86:
        return model
    return replace(model, network=with_products(model.network, PackedLinear))


def with_products(module: M, make: Callable[[Tensor, Tensor | None], nn.Module]) -> M:
    """A copy of `module` with `make(weight, bias)` in place of each matrix product."""
    children = {
        name: make(child.weight, child.bias)
        if isinstance(child, nn.Linear | Product)
        else with_products(child, make)
        for name, child in module.named_children()
    }
    return swapped(module, children)
