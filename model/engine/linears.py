"""Faster matrix products, swapped in from outside the listing."""

from dataclasses import replace
from typing import TypeVar

import torch
from torch import Tensor, nn

from gptwalk.model.language_model import LanguageModel
from gptwalk.model.networks import swapped

M = TypeVar("M", bound=nn.Module)


class OneDnnLinear(nn.Module):
    """The same float32 product through oneDNN, which outruns torch's default on many CPUs."""

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self.weight, self.bias = linear.weight, linear.bias

    def forward(self, x: Tensor) -> Tensor:
        if not x.numel():
            return x.new_empty(*x.shape[:-1], len(self.weight))
        y: Tensor = torch.ops.mkldnn._linear_pointwise(x, self.weight, self.bias, "none", [], "")
        return y


def accelerated(model: LanguageModel) -> LanguageModel:
    """`model` for inference only, still in float32 and with its weights still readable."""
    if model.device.type != "cpu" or not torch.backends.mkldnn.is_available():
        return model
    return replace(model, network=_with_fast_linears(model.network))


def _with_fast_linears(module: M) -> M:
    children = {
        name: OneDnnLinear(child) if isinstance(child, nn.Linear) else _with_fast_linears(child)
        for name, child in module.named_children()
    }
    return swapped(module, children)
