"""Faster float32 matrix products, swapped in from outside the listing."""

from collections.abc import Callable
from dataclasses import replace

import torch
from torch import Tensor, nn
from torch.nn.functional import linear, pad

from gptwalk.model.assembly.language_model import LanguageModel
from gptwalk.model.assembly.networks import swapped
from gptwalk.model.recording.foreign import Foreign

_MOST_PARAMETERS = 2**29  # above this, two more copies of the weights cost too much memory
_STRIP = 64  # outputs: their sums stay in registers
_RUNS = 3
_USUAL_ROWS = 8


class Product(nn.Module):
    """Stands in for an `nn.Linear`, whose `weight` and `bias` stay readable."""

    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        super().__init__()
        self.weight, self.bias = weight, bias


class PackedLinear(Product):
    """The same product, from whichever of two copies of the weights suits the number of rows.

    Several rows wait for arithmetic, which oneDNN does fastest on tiles of its own. One or two
    wait for memory. For them the outputs are cut into strips, each a weighted sum of one short
    piece for each input. That is `embedding_bag`, which prefetches and uses every thread, as the
    matrix libraries do not for a single row.
    """

    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        super().__init__(weight, bias)
        outputs, inputs = weight.shape
        self._tiles = torch.ops.mkldnn._reorder_linear_weight(weight.data.contiguous(), _USUAL_ROWS)
        by_input = pad(weight.data.T, (0, -outputs % _STRIP)) if outputs % _STRIP else weight.data.T
        strips = by_input.unflatten(1, (-1, _STRIP)).transpose(0, 1)  # (strips, in, _STRIP)
        # Neighbouring inputs are stored apart, since memory serves a few runs faster than one.
        runs = [slice(first, None, _RUNS) for first in range(_RUNS)]
        self._pieces = torch.cat([strips[:, run] for run in runs], 1).flatten(0, 1).contiguous()
        order = torch.cat([torch.arange(inputs)[run] for run in runs])
        places = (torch.arange(len(strips))[:, None] * inputs + order.argsort()).int()
        self._bags = {  # for each number of rows: the pieces to read, and where each sum starts
            rows: (
                places.repeat(1, rows).flatten(),
                torch.arange(len(strips) * rows, dtype=torch.int32) * inputs,
            )
            for rows in (1, 2)
        }
        self._sizes = len(strips), inputs, outputs
        self._bias = None if bias is None else bias.data  # a parameter is slow to look up

    def forward(self, x: Tensor) -> Tensor:
        if x.requires_grad:  # autograd knows neither of the faster ways
            return linear(x, self.weight, self.bias)
        strips, inputs, outputs = self._sizes
        rows = x.numel() // inputs
        if not rows:
            return x.new_empty(*x.shape[:-1], outputs)
        if rows not in self._bags:
            product = torch.ops.mkldnn._linear_pointwise.default
            y: Tensor = product(x, self._tiles, self._bias, "none", [], "")
            return y
        factors = x.expand(strips, *x.shape).flatten()
        y = torch.embedding_bag(self._pieces, *self._bags[rows], per_sample_weights=factors)[0]
        if rows > 1:
            y = y.view(strips, rows, _STRIP).transpose(0, 1)
        y = y.reshape(*x.shape[:-1], -1)
        if outputs % _STRIP:
            y = y[..., :outputs]
        return y if self._bias is None else y.add_(self._bias)


def accelerated(model: LanguageModel) -> LanguageModel:
    """`model` for inference only, still in float32."""
    if isinstance(model.network, Foreign) or not _is_packed(model.parameter_count, model.device):
        return model
    if any(isinstance(each, PackedLinear) for each in model.network.modules()):
        return model
    return replace(model, network=with_products(model.network, PackedLinear))


def bytes_held(parameters: int, device: torch.device) -> int:
    """About what the weights of an `accelerated` model take."""
    return parameters * torch.float32.itemsize * (3 if _is_packed(parameters, device) else 1)


def _is_packed(parameters: int, device: torch.device) -> bool:
    on_x86 = torch.backends.mkl.is_available() and torch.backends.mkldnn.is_available()
    return device.type == "cpu" and on_x86 and parameters <= _MOST_PARAMETERS


def with_products[M: nn.Module](module: M, make: Callable[[Tensor, Tensor | None], nn.Module]) -> M:
    """A copy of `module` with `make(weight, bias)` in place of each matrix product."""
    children = {
        name: make(child.weight, child.bias)
        if isinstance(child, nn.Linear | Product)
        else with_products(child, make)
        for name, child in module.named_children()
    }
    return swapped(module, children)
