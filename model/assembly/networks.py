"""Building a network of any architecture, and varying one without touching its listing."""

import copy
from collections.abc import Callable, Mapping
from importlib import import_module
from typing import Any

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from gptwalk.model.base.errors import CheckpointError
from gptwalk.model.bigram import Bigram
from gptwalk.model.gpt import GPT
from gptwalk.model.llama import Llama
from gptwalk.model.parts.config import Config, ExpertsConfig, GPTConfig

Network = GPT | Llama | Bigram


def build(config: Config | ExpertsConfig) -> Network:
    """A network with torch's default random weights."""
    # An architecture is named after its listing's file, whose last class is the network.
    listing = import_module(f"gptwalk.model.{config.architecture}")
    *_, last_class = (each for each in vars(listing).values() if isinstance(each, type))
    network: Network = last_class(config)
    if isinstance(config, GPTConfig) and isinstance(network, GPT):
        for number, block in enumerate(network.blocks, start=1):
            divisor = number if config.scale_by_layer else 1
            block.scale = (config.score_scale or block.scale) / divisor
    return network


class _WithoutDrawing(TorchFunctionMode):
    """To draw numbers for weights that have none, torch first imports sympy, for seconds."""

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        if getattr(func, "__module__", None) == nn.init.__name__:
            return kwargs["tensor"]
        return func(*args, **kwargs or {})


def skeleton(config: Config | ExpertsConfig) -> Network:
    """A network with shapes and no numbers. It allocates nothing, whatever sizes a file claims."""
    try:
        with torch.device("meta"), _WithoutDrawing():
            return build(config)
    except TypeError, RuntimeError, OverflowError:  # the ways to say that a size overflows
        raise CheckpointError("The model's sizes are impossibly large.") from None


def count_parameters(network: nn.Module) -> int:
    return sum(parameter.numel() for parameter in network.parameters())


def assemble(config: Config | ExpertsConfig, weights: Mapping[str, Tensor]) -> Network:
    """A frozen network around `weights`, which are not copied if they are float32."""
    network = skeleton(config)
    needed = dict(network.named_parameters())  # a tied weight appears once
    if odd := sorted(needed.keys() ^ weights.keys()):
        problem = "lack" if odd[0] in needed else "have an unexpected"
        raise CheckpointError(
            f"The weights {problem} {odd[0]!r:.120}. "
            "gptwalk cannot run a model whose layers were changed, or that was saved in part."
        )
    for name, empty in needed.items():
        if weights[name].shape != empty.shape:
            raise CheckpointError(
                f"The weight {name!r} has shape {list(weights[name].shape)}, "
                f"but the model's settings need {list(empty.shape)}."
            )
        if not weights[name].is_floating_point():
            raise CheckpointError(
                f"The weight {name!r} is {weights[name].dtype}. Use the model before quantising."
            )
    real = {empty: nn.Parameter(weights[name].float()) for name, empty in needed.items()}
    everywhere = network.named_parameters(remove_duplicate=False)
    network.load_state_dict({name: real[empty] for name, empty in everywhere}, assign=True)
    return network.eval().requires_grad_(False)


def swapped[M: nn.Module](module: M, children: Mapping[str, nn.Module]) -> M:
    """A copy of `module` with some children replaced. All else, weights included, is shared."""
    twin = copy.copy(module)
    twin._modules = {**module._modules, **children}
    return twin


class _OnRows(nn.Module):
    def __init__(self, inner: nn.Module, rows: slice | Tensor) -> None:
        super().__init__()
        self.inner = inner
        self.rows = rows

    def forward(self, sequence: Tensor) -> Tensor:
        logits: Tensor = self.inner(sequence[:, self.rows])
        return logits


def predicting(network: Network, rows: slice | Tensor) -> Network:
    """`network` with logits at `rows` only: in GPT-2 they are a third of a position's cost."""
    name, last = list(network.named_children())[-1]
    return swapped(network, {name: _OnRows(last, rows)})
