"""The weights that a run starts from: drawn afresh, or copied from a model to fine-tune."""

import math

import torch
from torch import Tensor, nn

from gptwalk.model.assembly.networks import Network, build
from gptwalk.model.gpt import GPT
from gptwalk.model.parts.layers import Update
from gptwalk.model.training.recipe import Recipe

_GPT2_DEVIATION = 0.02
_TOKEN_DEVIATION = 0.06
_UPDATE_DEVIATION = 0.002
_WAVE_HEIGHT = 0.15


@torch.no_grad()
def fresh(recipe: Recipe, vocab_size: int) -> Network:
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(recipe.seed)
        network = build(recipe.config(vocab_size))
        if isinstance(network, GPT):
            {"gpt2": _start_as_gpt2, "tuned": _start_tuned}[recipe.start](network)
    return network


def _start_as_gpt2(gpt: GPT) -> None:
    for name, weight in gpt.named_parameters():
        if weight.ndim == 2:
            weight.normal_(0, _GPT2_DEVIATION)
        elif name.endswith("bias"):
            weight.zero_()
    _draw_updates(gpt, _GPT2_DEVIATION / math.sqrt(2 * gpt.config.layers))


def _start_tuned(gpt: GPT) -> None:
    """Blocks that barely speak at first, and positions that already tell near from far."""
    config = gpt.config
    _draw_updates(gpt, _UPDATE_DEVIATION)
    gpt.token_table.weight.normal_(0, _TOKEN_DEVIATION)
    waves = _waves(config.context, config.width // 8)
    gpt.position_table.weight.zero_()[:, : waves.shape[1]] = _WAVE_HEIGHT * waves
    if config.tied:
        # A token matches its own row best. Unless that is turned down, an untrained model
        # repeats one token with great confidence instead of guessing.
        gpt.get_parameter("final_norm.weight").fill_(1 / (_TOKEN_DEVIATION * config.width))


def _draw_updates(gpt: GPT, deviation: float) -> None:
    for module in gpt.modules():
        if isinstance(module, Update):
            module.linear.weight.normal_(0, deviation)


def _waves(context: int, count: int) -> Tensor:
    """(context, 2 * count), from a quarter turn each token to a quarter turn in the context."""
    speeds = math.pi / 2 * context ** -(torch.arange(count) / count)
    angles = torch.arange(context)[:, None] * speeds
    return torch.cat([angles.sin(), angles.cos()], dim=1)


@torch.no_grad()
def copied(network: Network, vocab_size: int, dropout: float = 0.0) -> Network:
    """A copy that can be trained. Each token that is new starts as the average of the others."""
    changes: dict[str, float] = {"vocab_size": max(vocab_size, network.config.vocab_size)}
    if network.blocks:
        changes["dropout"] = dropout
    twin = build(network.config.model_copy(update=changes))
    originals = dict(network.named_parameters())
    for name, weight in twin.named_parameters():
        weight.copy_(_grown(originals[name], weight))
    return twin


def _grown(weight: Tensor, like: nn.Parameter) -> Tensor:
    for axis, size in enumerate(like.shape):
        if missing := size - weight.shape[axis]:
            average = weight.mean(axis, keepdim=True)
            weight = torch.cat([weight, average.repeat_interleave(missing, axis)], axis)
    return weight
