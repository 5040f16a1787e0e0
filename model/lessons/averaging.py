"""Averaging the past in three ways. The last is attention with nothing to prefer."""

import torch
from torch import Tensor

from gptwalk.model.attention import hide_future
from gptwalk.model.lessons.figure import Bench, Figure, at_most, gap, panel


def by_loop(x: Tensor) -> Tensor:
    means = torch.empty_like(x)
    for t in range(len(x)):
        means[t] = x[: t + 1].mean(dim=0)
    return means


def by_matrix(x: Tensor) -> tuple[Tensor, Tensor]:
    ones = torch.ones(len(x), len(x)).tril()
    weights = ones / ones.sum(1, keepdim=True)
    return weights @ x, weights


def by_softmax(x: Tensor) -> Tensor:
    scores = torch.zeros(len(x), len(x))
    weights = hide_future(scores).softmax(-1)
    return weights @ x


def averaging(bench: Bench) -> Figure:
    names = bench.names(5, least=3)
    x = bench.forward.value(bench.forward.program.boundaries[0])[: len(names), :2].clone()
    for row in range(3):
        x[row, 0] = bench.slider(f"x[{row}, 0]", float(x[row, 0]), -1, 1, 0.01)
    looped, (multiplied, weights), softened = by_loop(x), by_matrix(x), by_softmax(x)
    largest = max(gap(looped, multiplied), gap(looped, softened))
    return Figure(
        "Three ways to average the past",
        "x is two channels of this prompt's stream. Each row of a result is the mean of x up to "
        f"that row, and the three results differ by at most {at_most(largest)}.",
        [(by_loop, "means"), (by_matrix, "weights"), (by_softmax, "weights")],
        [
            panel("x", x, names),
            panel("weights", weights, names, names, "share"),
            panel("by_loop", looped, names),
            panel("by_matrix", multiplied, names),
            panel("by_softmax", softened, names),
        ],
        {"gap": largest},
    )
