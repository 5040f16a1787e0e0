"""The parts of attention to play with: the product, the softmax, and who may look at whom."""

import math

import torch
from torch import Tensor

from gptwalk.model.attention import hide_future
from gptwalk.model.lessons.figure import Bench, Figure, panel
from gptwalk.model.tracing.forward_pass import ForwardPass

_FEW = 4
_MANY = 7


def match(q: Tensor, k: Tensor) -> Tensor:
    scores = q @ k.mT
    return scores


def softmax(scores: Tensor) -> tuple[Tensor, Tensor]:
    grown = scores.exp()
    weights = grown / grown.sum()
    return grown, weights


def look(q: Tensor, k: Tensor, causal: bool) -> Tensor:
    scores = q @ k.mT / math.sqrt(q.shape[-1])
    if causal:
        scores = hide_future(scores)
    weights = scores.softmax(dim=-1)
    return weights


def queries_and_keys(bench: Bench, forward: ForwardPass) -> list[Tensor]:
    points = forward.program.inputs[forward.program.at("scores", bench.layer)]
    return [forward.value(point)[bench.head].clone() for point in points]


def product(bench: Bench) -> Figure:
    names = bench.names(_FEW)
    q, k = (each[:_FEW, :_FEW] for each in queries_and_keys(bench, bench.forward))
    for col in range(q.shape[1]):
        q[-1, col] = bench.slider(f"q[{len(q) - 1}, {col}]", float(q[-1, col]), -5, 5, 0.05)
    scores = match(q, k)
    best = int(scores[-1].argmax())
    terms = " + ".join(f"{a:.2f} × {b:.2f}" for a, b in zip(q[-1], k[best], strict=True))
    sum_of_terms = f"{terms} = {scores[-1, best]:.2f}".replace("-", "−")
    return Figure(
        "A score is a row of q times a row of k",
        f"These are {q.shape[1]} channels of block {bench.layer}, head {bench.head}. The last "
        f"query matches key {best} best: {sum_of_terms}.",
        [(match, "scores")],
        [panel("q", q, names), panel("k", k, names), panel("scores", scores, names, names)],
        {"best": best, "score": float(scores[-1, best])},
    )


def shares(bench: Bench) -> Figure:
    names = bench.names(_FEW)
    real = bench.forward.value(bench.forward.program.at("scores", bench.layer))[
        bench.head, len(names) - 1
    ]
    moved = [bench.slider(name, float(real[n]), -8, 8, 0.05) for n, name in enumerate(names)]
    grown, weights = softmax(scores := torch.tensor(moved))
    return Figure(
        "Softmax turns scores into shares",
        f"exp makes every score positive, and dividing by the total of {grown.sum():.3g} makes "
        f"them sum to 100%. Only the gaps between scores matter. "
        f"The largest gets {weights.max():.0%}.",
        [(softmax, "weights")],
        [
            panel("scores", scores[:, None], names),
            panel("grown", grown[:, None], names),
            panel("weights", weights[:, None], names, scale="share"),
        ],
        {"top": float(weights.max())},
    )


def crossing(bench: Bench) -> Figure:
    """The second text is the end of the prompt, read by a pass of its own."""
    forward, every = bench.forward, bench.names(len(bench.forward.window), least=4)
    bench.layer = int(bench.slider("block", bench.layer, 0, forward.program.layers - 1, 1))
    bench.head = int(bench.slider("head", bench.head, 0, forward.program.heads - 1, 1))
    own, others = min(_MANY, len(every) // 2), min(_FEW, len(every) // 2)
    q, k = (each[:own] for each in queries_and_keys(bench, forward))
    _, other_k = queries_and_keys(bench, forward.on(forward.window[-others:]))
    names, unmasked = every[:own], look(q, k, causal=False)
    ahead = float(unmasked.triu(1).sum() / own)
    return Figure(
        "One operation, three kinds of attention",
        f"The same queries, three times. Without the mask, {ahead:.0%} of their attention goes to "
        "later tokens. In cross-attention the keys come from another text.",
        [(look, "weights")],
        [
            panel("decoder", look(q, k, causal=True), names, names, "share"),
            panel("encoder", unmasked, names, names, "share"),
            panel("cross", look(q, other_k, causal=False), names, every[-others:], "share"),
        ],
        {"ahead": ahead},
    )
