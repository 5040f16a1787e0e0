"""The whole pass in a bounded summary, which the page draws as the Map.

Sizes are shares of the length of the vector that they join, since that vector grows tenfold on
its way through GPT-2.
"""

from dataclasses import dataclass, replace

import torch
from torch import Tensor

from gptwalk.model.analysis.flow import flow, main_heads
from gptwalk.model.analysis.predictions import chances_by_update
from gptwalk.model.text.pieces import Piece, piece
from gptwalk.model.tracing.forward_pass import ForwardPass
from gptwalk.model.tracing.gradients import Gradients

INTO_THE_ROW, ELSEWHERE = 12, 36  # a block's widest ribbons
_PLACES = 4  # of a share


@dataclass(frozen=True)
class Ribbon:
    to: int
    source: int
    length: float
    share: float
    head: int  # that did most of it


@dataclass(frozen=True)
class RunningGuess:
    token: Piece
    probability: float
    before: float  # that same token's, one update earlier


@dataclass(frozen=True)
class BlockOverview:
    ribbons: list[Ribbon]  # between different tokens, the widest first
    widest: float  # with the edits or without, so that an edit does not rescale the picture
    marks: list[float]  # each token's MLP update
    guesses: tuple[RunningGuess, RunningGuess]  # after attention, and after the MLP


def overview(forward: ForwardPass, row: int) -> list[BlockOverview]:
    """The guesses are those at `row`, whose own ribbons are listed however thin they are."""
    blocks, guesses = [], _running_guesses(forward, row)
    for layer in range(forward.program.layers):
        forward.pause()
        shares = _shares(forward, layer)
        plain = _shares(replace(forward, edits=()), layer) if forward.edits else shares
        joined = forward.finished(layer).norm(dim=1)
        point = forward.program.if_any("MLP update", layer)
        update = forward.value(point).norm(dim=1) if point else torch.zeros_like(joined)
        blocks.append(
            BlockOverview(
                _ribbons(flow(forward, layer), shares, main_heads(forward, layer), row),
                max(float(shares.max()), float(plain.max())),
                _share(update, joined).double().round(decimals=_PLACES).tolist(),
                (guesses[2 * layer], guesses[2 * layer + 1]),
            )
        )
    return blocks


@dataclass(frozen=True)
class Backflow:
    """The backward pass. A ribbon's gradient goes from `to` back to `source`."""

    ribbons: list[list[Ribbon]]  # by block, as shares of its widest
    lanes: list[list[float]]  # at each end of a block, as shares of the `largest` there
    parked: list[bool]  # by block: its ribbons to the first token are left out
    largest: list[float]  # length of a token's gradient, at each end of a block


def backflow(forward: ForwardPass, row: int) -> Backflow:
    gradients, ribbons, parked = Gradients(forward), [], []
    for layer in range(forward.program.layers):
        lengths, heads = gradients.handed_back(layer)
        between = lengths.clone().fill_diagonal_(0)
        # Heads with nothing to do rest on the first token, whose ribbons would hide all others.
        parked.append(len(between) > 8 and bool(between[:, 0].sum() > between.sum() / 3))
        between[:, : int(parked[-1])] = 0
        ribbons.append(_ribbons(lengths, _share(between, between.max()), heads, row))
    lanes = [gradients.value(end).norm(dim=1) for end in forward.program.boundaries]
    shares = [_share(each, each.max()).double().round(decimals=2).tolist() for each in lanes]
    return Backflow(ribbons, shares, parked, [float(each.max()) for each in lanes])


def _share(part: Tensor, whole: Tensor) -> Tensor:
    """Nothing joins a vector that an edit has emptied, or turned to NaN."""
    return (part / whole).nan_to_num_(0, 0, 0)


def _shares(forward: ForwardPass, layer: int) -> Tensor:
    joined = forward.halfway(layer).norm(dim=1)
    return _share(flow(forward, layer), joined[:, None]).fill_diagonal_(0)


def _ribbons(lengths: Tensor, shares: Tensor, heads: Tensor, row: int) -> list[Ribbon]:
    size = len(shares)
    own = row * size + shares[row].topk(min(INTO_THE_ROW, size)).indices
    rows = shares.amax(1).topk(min(ELSEWHERE, size)).indices  # the widest lie in no others
    best = shares[rows].flatten().topk(min(ELSEWHERE, size * size)).indices
    places = torch.cat([own, rows[best // size] * size + best % size]).unique()
    matrices = lengths, shares, heads
    columns = places // size, places % size, *(each.flatten()[places] for each in matrices)
    found = [Ribbon(*each) for each in zip(*(each.tolist() for each in columns), strict=True)]
    return sorted((each for each in found if each.share > 0), key=lambda each: -each.share)


def _running_guesses(forward: ForwardPass, row: int) -> list[RunningGuess]:
    if not forward.program.layers:
        return []
    chances, tokenizer = chances_by_update(forward, row).numpy(), forward.model.tokenizer
    return [
        RunningGuess(piece(tokenizer, best), float(chances[n + 1, best]), float(chances[n, best]))
        for n, best in enumerate(chances[1:].argmax(1).tolist())
    ]
