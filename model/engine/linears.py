"""Faster float32 matrix products, swapped in from outside the listing."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn.functional import linear

from gptwalk.model.assembly.language_model import LanguageModel
from gptwalk.model.assembly.networks import swapped
from gptwalk.model.base.memory import release_freed
from gptwalk.model.bigram import Bigram
from gptwalk.model.parts.layers import Unembed
from gptwalk.model.recording.foreign import Foreign

_USUAL_ROWS = 8
_COPIES = 1.6  # of GPT-2's weights: the tiles, the token table, and the drafter's bytes


class Product(nn.Module):
    """Stands in for an `nn.Linear`."""


class TiledLinear(Product):
    """The same product, from oneDNN's tiles. They replace the matrix: read `weight.to_dense()`."""

    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        super().__init__()
        self._tiles = torch.ops.mkldnn._reorder_linear_weight(weight.data.contiguous(), _USUAL_ROWS)
        self._bias = None if bias is None else bias.data  # a parameter is slow to look up
        self.weight: Tensor = nn.Parameter(self._tiles, requires_grad=False)
        self.bias = bias

    def forward(self, x: Tensor) -> Tensor:
        if x.requires_grad:  # autograd knows no tiles
            return linear(x, self.weight.to_dense(), self.bias)
        if not x.numel():
            return x.new_empty(*x.shape[:-1], len(self.weight))
        y: Tensor = torch.ops.mkldnn._linear_pointwise.default(
            x, self._tiles, self._bias, "none", [], ""
        )
        return y


def accelerated(model: LanguageModel) -> LanguageModel:
    """Change `model` for inference only, still in float32, and return it.

    Each matrix is let go as soon as it has tiles, so the weights are never held twice.
    """
    if isinstance(model.network, Foreign | Bigram) or not is_x86(model.device):
        return model
    for module in [each for each in model.network.modules() if not isinstance(each, nn.Linear)]:
        for name, child in module.named_children():
            if isinstance(child, nn.Linear):
                tiled = TiledLinear(child.weight, child.bias)
                if isinstance(child, Unembed):  # its rows are read one by one
                    tiled.weight = child.weight
                setattr(module, name, tiled)
    release_freed()
    return model


def bytes_held(parameters: int, device: torch.device) -> int:
    """About what the weights of a served model take."""
    return int(parameters * torch.float32.itemsize * (_COPIES if is_x86(device) else 1))


def is_x86(device: torch.device) -> bool:
    has_kernels = torch.backends.mkl.is_available() and torch.backends.mkldnn.is_available()
    return device.type == "cpu" and bool(has_kernels)


def with_products[M: nn.Module](module: M, make: Callable[[Tensor, Tensor | None], nn.Module]) -> M:
    """A copy of `module` with `make(weight, bias)` in place of each matrix product."""
    children = {
        name: make(child.weight.to_dense(), child.bias)
        if isinstance(child, nn.Linear | TiledLinear)
        else with_products(child, make)
        for name, child in module.named_children()
    }
    return swapped(module, children)
