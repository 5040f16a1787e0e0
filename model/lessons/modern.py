"""What Llama does differently."""

import torch
from torch import Tensor

from gptwalk.model.gpt import GPT
from gptwalk.model.lessons.attending import queries_and_keys
from gptwalk.model.lessons.figure import Bench, Figure, gap, panel
from gptwalk.model.llama import Llama
from gptwalk.model.parts.rotary import Rotate

_FEW = 4
rotate = Rotate(10000.0)


def turned(q: Tensor, k: Tensor, positions: Tensor) -> tuple[Tensor, Tensor]:
    q = rotate(q, positions)
    k = rotate(k, positions)
    scores = q @ k.mT
    return q, scores


def turning(bench: Bench) -> Figure:
    names, shift = bench.names(_FEW), int(bench.slider("places moved", 0, 0, 200, 1))
    q, k = (each[None, None, :_FEW, :_FEW] for each in queries_and_keys(bench, bench.forward))
    places = torch.arange(len(names))[None]
    (_, first), (moved, scores) = (turned(q, k, places + by) for by in (0, shift))
    return Figure(
        "Turning makes a score depend on distance alone",
        f"Four channels of a head's q and k, turned as Llama would turn them, with the text "
        f"starting at position {shift}. Drag it along: q changes, and the scores stay.",
        [(turned, "q")],
        [
            panel("q, turned", moved[0, 0], names),
            panel("scores", scores[0, 0], names, names),
            panel("scores from 0", first[0, 0], names, names),
        ],
        {"gap": gap(first, scores)},
    )


def listings(bench: Bench) -> Figure:
    return Figure(
        "GPT-2 and Llama, side by side",
        "The marked lines are those that the other does not have.",
        [(GPT.forward, "places"), (Llama.forward, "q")],
        [],
        {},
    )
