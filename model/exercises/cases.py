"""The seeded inputs that a student's function is tried on.

The first of each exercise is small enough to show, and no two of its axes have the same size.
"""

from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import Tensor, nn

from gptwalk.model.exercises import solved
from gptwalk.model.exercises.catalog import Exercise

Case = tuple[Any, ...]
# Texts, heads, tokens and a head's channels. No text is longer than the script's context.
_SIZES = [(2, 3, 5, 4), (1, 2, 7, 6), (3, 1, 1, 8), (2, 5, 13, 3), (4, 4, 4, 4)]


def _attention() -> Iterator[Case]:
    return (tuple(torch.randn(size) for _ in "qkv") for size in _SIZES)


def _mask() -> Iterator[Case]:
    for B, H, T, _ in _SIZES:
        yield (torch.randn(B, H, T, T),)
    yield (torch.randn(2, 3, 6, 6).round(),)  # a score of 0 is a score like any other


def _heads() -> Iterator[Case]:
    return ((*(torch.randn(B, T, H * D) for _ in "qkv"), H) for B, H, T, D in _SIZES)


class _SelfAttention(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.qkv = nn.Linear(width, 3 * width)

    def forward(self, x: Tensor) -> Tensor:
        q, k, v = self.qkv(x).chunk(3, dim=-1)
        return solved.many_heads(q, k, v, 1)


def _block() -> Iterator[Case]:
    for B, _, T, C in _SIZES:
        norms = nn.LayerNorm(C), nn.LayerNorm(C)
        for norm in norms:
            nn.init.normal_(norm.weight, 1, 0.5)
            nn.init.normal_(norm.bias)
        mlp = nn.Sequential(nn.Linear(C, 4 * C), nn.GELU(), nn.Linear(4 * C, C))
        yield torch.randn(B, T, C), norms[0], _SelfAttention(C), norms[1], mlp


def _sampling() -> Iterator[Case]:
    yield torch.randn(3, 6), 0.7, 4, 0.8
    yield torch.randn(1, 9), 1.5, 9, 1.0
    yield torch.randn(2, 7), 2.0, 3, 1.0
    yield torch.randn(4, 11), 1.0, 11, 0.05
    yield torch.randn(2, 5), 0.5, 1, 0.9
    yield torch.randn(8, 30) - 3, 1.3, 12, 0.6


def _norm() -> Iterator[Case]:
    for B, _, T, C in _SIZES:
        yield 2 * torch.randn(B, T, C) + 1, torch.randn(C), torch.randn(C)
    yield torch.randn(2, 3, 6) / 200, torch.randn(6), torch.randn(6)  # so small that 1e-5 counts


def _loss() -> Iterator[Case]:
    for B, T, V in [(2, 5, 6), (1, 9, 4), (3, 2, 11), (4, 13, 30)]:
        yield 2 * torch.randn(B, T, V), torch.randint(V, (B, T))


_MAKERS: dict[str, Callable[[], Iterator[Case]]] = {
    "attention": _attention,
    "mask": _mask,
    "heads": _heads,
    "block": _block,
    "sampling": _sampling,
    "norm": _norm,
    "loss": _loss,
}


def cases(exercise: Exercise) -> list[Case]:
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(0)
        return [*_MAKERS[exercise.name]()]
