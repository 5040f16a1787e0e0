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
_WORTH_THREADS = 2**19  # multiplications: fewer are done before the work is shared out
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
        outputs, inputs = weight.shape
        by_input = weight.detach().T.contiguous()  # no copy, for the blocks of a GPT-2 file
        tiles = torch.ops.mkldnn._reorder_linear_weight(weight.detach().contiguous(), _USUAL_ROWS)
        self._operands = by_input.T, tiles, bias
        self._most_for_plain = _WORTH_THREADS // outputs  # numbers in `x`
        # On AMD's processors MKL gives one row one thread, but shares a batch among them all.
        count = max(n for n in range(1, torch.get_num_threads() + 1) if inputs % n == 0)
        starts = weight.new_zeros(count, 1, outputs)
        if bias is not None:
            starts[0] = bias.detach()
        self._slices = starts, by_input.view(count, -1, outputs), (count, 1, inputs // count)
        self._inputs = inputs

    def forward(self, x: Tensor) -> Tensor:
        plain, tiles, bias = self._operands
        size = x.numel()
        if size <= self._most_for_plain:
            return linear(x, plain, bias)
        if size == self._inputs:
            starts, slices, shape = self._slices
            return torch.baddbmm(starts, x.reshape(shape), slices).sum(0).view(*x.shape[:-1], -1)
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
