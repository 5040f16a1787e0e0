"""What `optimiser.step()` does: clip the gradients, then Muon and AdamW at the scheduled rate."""

import math
from typing import Any

import torch
from torch.nn.utils import clip_grad_norm_

from gptwalk.model.assembly.networks import Network
from gptwalk.model.training.muon import Muon
from gptwalk.model.training.precision import loss_scaler
from gptwalk.model.training.recipe import Recipe

_FALLING_SHARE = 0.7  # the linear schedule is flat until this much of the run is left
_COSINE_FLOOR = 0.1


def rate_share(recipe: Recipe, step: int, done: float) -> float:
    """The share of the peak rate for a step that starts with `done` of the run behind it."""
    rising = (step + 1) / (recipe.warmup + 1)
    match recipe.schedule:
        case "linear":
            falling = (1 - done) / _FALLING_SHARE
        case "cosine":
            # The steps so far tell how much of the run the warm-up took, under a time budget too.
            warm = done * recipe.warmup / step if step > recipe.warmup else done
            wave = (1 + math.cos(math.pi * (done - warm) / (1 - warm))) / 2
            falling = _COSINE_FLOOR + (1 - _COSINE_FLOOR) * wave
        case "constant":
            falling = 1.0
    return min(rising, falling, 1.0)


class Optimiser:
    def __init__(
        self, network: Network, recipe: Recipe, dtype: torch.dtype = torch.float32
    ) -> None:
        self._weights = list(network.parameters())
        self._clip = recipe.clip
        self.scaler = loss_scaler(dtype, self._weights[0].device)
        self._parts = _parts(network, recipe, dtype)
        self._peaks = [group["lr"] for part in self._parts for group in part.param_groups]

    def set_rate(self, share: float) -> None:
        groups = (group for part in self._parts for group in part.param_groups)
        for group, peak in zip(groups, self._peaks, strict=True):
            group["lr"] = share * peak

    def step(self) -> None:
        if self.scaler.is_enabled() and not self._unscale():
            return
        if self._clip:
            clip_grad_norm_(self._weights, self._clip)
        for part in self._parts:
            part.step()

    def zero_grad(self) -> None:
        for weight in self._weights:
            weight.grad = None

    def state(self) -> list[dict[str, Any]]:
        return [self.scaler.state_dict(), *(part.state_dict() for part in self._parts)]

    def restore(self, state: list[dict[str, Any]]) -> None:
        if state[0]:  # empty unless the run was in float16
            self.scaler.load_state_dict(state[0])
        for part, saved in zip(self._parts, state[1:], strict=True):
            part.load_state_dict(saved)

    def _unscale(self) -> bool:
        """False if a gradient overflowed, which the scaler answers by magnifying less."""
        scale = self.scaler.get_scale()
        for part in self._parts:
            self.scaler.unscale_(part)
        self.scaler.update()
        return self.scaler.get_scale() >= scale


def _parts(network: Network, recipe: Recipe, dtype: torch.dtype) -> list[torch.optim.Optimizer]:
    in_blocks = [w for block in network.blocks for w in block.parameters() if w.ndim == 2]
    for_muon = in_blocks if recipe.optimiser == "muon" else []
    taken = set(for_muon)
    rest = [weight for weight in network.parameters() if weight not in taken]
    # Beside Muon, AdamW is left with the tables, and decay would wear away the positions' waves.
    decay = 0.0 if for_muon else recipe.weight_decay
    groups = [
        {"params": [weight for weight in rest if weight.ndim == 2], "weight_decay": decay},
        {"params": [weight for weight in rest if weight.ndim < 2], "weight_decay": 0.0},
    ]
    adamw = torch.optim.AdamW(
        groups, recipe.learning_rate, (recipe.beta1, recipe.beta2), fused=True
    )
    if not for_muon:
        return [adamw]
    # Newton-Schulz starts from tiny numbers, which float16 would round to zero.
    dtype = torch.float32 if dtype == torch.float16 else dtype
    return [adamw, Muon(for_muon, recipe.muon_rate, recipe.momentum, recipe.weight_decay, dtype)]
