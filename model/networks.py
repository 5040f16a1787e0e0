"""Building a network of any architecture, and varying one without touching its listing."""

import copy
from collections.abc import Mapping
from typing import TypeVar

import torch
from torch import Tensor, nn

from gptwalk.model.bigram import Bigram
from gptwalk.model.config import Config, GPTConfig
from gptwalk.model.errors import UserError
from gptwalk.model.gpt import GPT

Network = GPT | Bigram
M = TypeVar("M", bound=nn.Module)


def build(config: Config) -> Network:
    """A network with torch's default random weights."""
    return GPT(config) if isinstance(config, GPTConfig) else Bigram(config)


def assemble(config: Config, weights: Mapping[str, Tensor]) -> Network:
    """A frozen network around `weights`, which are not copied if they are float32."""
    try:
        with torch.device("meta"):  # allocates nothing, whatever sizes a file claims
            network = build(config)
    except (TypeError, RuntimeError):  # torch's ways to say that a size overflows
        raise UserError("The model's sizes are impossibly large.", code="bad_checkpoint") from None
    needed = dict(network.named_parameters())  # a tied weight appears once
    if odd := sorted(needed.keys() ^ weights.keys()):
        problem = "lack" if odd[0] in needed else "have an unexpected"
        raise UserError(f"The weights {problem} {odd[0]!r}.", code="bad_checkpoint")
    real = {}
    for name, skeleton in needed.items():
        if weights[name].shape != skeleton.shape:
            raise UserError(
                f"The weight {name!r} has shape {list(weights[name].shape)}, "
                f"but the model's settings need {list(skeleton.shape)}.",
                code="bad_checkpoint",
            )
        real[skeleton] = nn.Parameter(weights[name].float())
    everywhere = network.named_parameters(remove_duplicate=False)
    network.load_state_dict({name: real[skeleton] for name, skeleton in everywhere}, assign=True)
    return network.eval().requires_grad_(False)


def swapped(module: M, children: Mapping[str, nn.Module]) -> M:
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
