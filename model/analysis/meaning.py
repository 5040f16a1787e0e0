"""One update of the stream in words: what it does to the guess, and which heads or neurons did it.

A vector is read as words through the final norm and the unembedding. That means something only
once the stream has come to speak in the output's terms, which `agreement` measures.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from gptwalk.model.analysis.parameters import has_plain_ending, levelling, parameters_of
from gptwalk.model.analysis.predictions import chances_by_update
from gptwalk.model.base.errors import UserError
from gptwalk.model.text.pieces import Piece, piece
from gptwalk.model.tracing.forward_pass import ForwardPass
from gptwalk.model.tracing.listing import HookPoint, Role
from gptwalk.model.tracing.tables import LOGITS, STEP_OF

READABLE = 0.25  # the least agreement: GPT-2 reaches it at about block 7, SmolLM2 at 22
_SHIFTS, _PARTS, _LIKES, _RIVALS = 4, 3, 2, 256
_LARGE_VOCABULARY = 1000
_IN_THE_RUNNING = 0.01  # the least chance
_UPDATES: tuple[Role, ...] = ("attention update", "MLP update")


@dataclass(frozen=True)
class Shift:
    token: Piece
    before: float
    after: float


@dataclass(frozen=True)
class Part:
    """A head or a neuron."""

    index: int
    length: float  # of the vector that it adds
    push: float  # on the risen token's logit: beyond the fallen tokens' or, for a neuron, the mean
    likes: list[Piece]  # the tokens that it pushes up most, unless they would be noise


@dataclass(frozen=True)
class Meaning:
    agreement: float  # the chance that this block's guesses and the last one's have in common
    readable: bool
    shifts: list[Shift]  # the token that rose most, then the likeliest
    parts: list[Part]  # those that push most or, if the stream is not readable, the longest
    rest: float  # the push of all the others
    heads: list[tuple[float, float, float]]  # along the update, across it, and the whole length


def meaning(forward: ForwardPass, update: HookPoint, row: int) -> Meaning:
    program, tokenizer = forward.program, forward.model.tokenizer
    if (role := program.role(update.step)) not in _UPDATES or update.layer is None:
        steps = " or ".join(STEP_OF[each] for each in _UPDATES)
        raise UserError(f"{update.step} is not an update. Ask about {steps}.", param="step")
    chances = chances_by_update(forward, row)
    before, after = chances[2 * update.layer + (role == "MLP update") :][:2]
    risen = int((after - before).argmax())
    leaders = torch.maximum(before, after).topk(min(_SHIFTS, len(after))).indices.tolist()
    agreement = float(torch.minimum(chances[2 * update.layer + 2], chances[-1]).sum())
    shifts = [
        Shift(piece(tokenizer, token), float(before[token]), float(after[token]))
        for token in list(dict.fromkeys([risen, *leaders]))[:_SHIFTS]
    ]
    if program.kind(update) != "linear":  # it does not come apart into heads or neurons
        return Meaning(agreement, False, shifts, parts=[], rest=0, heads=[])
    vectors = _vectors(forward, update, row)
    lengths, entered = vectors.norm(dim=1), forward.value(program.boundaries[update.layer])[row]
    heads = [] if role == "MLP update" else _on_a_plane(vectors.cpu(), entered)
    if not has_plain_ending(program):
        longest = lengths.topk(min(_PARTS, len(vectors))).indices.tolist()
        parts = [Part(n, float(lengths[n]), push=0, likes=[]) for n in longest]
        return Meaning(agreement, False, shifts, parts, rest=0, heads=heads)

    readable = agreement >= READABLE
    joined = (forward.finished if role == "MLP update" else forward.halfway)(update.layer)[row]
    unembed, last = program.module(LOGITS), parameters_of(program, LOGITS)
    assert unembed is not None
    table, bias = last.weight, last.bias
    if role == "MLP update":
        rival = forward.cache.get((program, "average token"), lambda: {"row": table.mean(0)})["row"]
    else:
        rival = _outrun(table, before - after)
    centre, gain = _held_norm(forward, joined)
    pushes = vectors @ centre(gain * (table[risen] - rival))
    chosen = (pushes if readable else lengths).topk(min(_PARTS, len(vectors))).indices
    likes: list[list[int]] = [[]] * len(chosen)
    if readable:
        running = torch.maximum(before, after).to(table.device) >= _IN_THE_RUNNING
        raised = unembed(gain * centre(vectors[chosen])) - (0 if bias is None else bias)
        raised = raised[:, : tokenizer.size]
        likes = [_standing_out(scores, running) for scores in raised]
    return Meaning(
        agreement,
        readable,
        shifts,
        parts=[
            Part(n, float(lengths[n]), float(pushes[n]), [piece(tokenizer, i) for i in liked])
            for n, liked in zip(chosen.tolist(), likes, strict=True)
        ],
        rest=float(pushes.sum() - pushes[chosen].sum()),
        heads=heads,
    )


def _outrun(table: Tensor, lost: Tensor) -> Tensor:
    """The mean row of the tokens whose chance fell, each weighed by its fall."""
    falls, tokens = lost.to(table.device).topk(min(_RIVALS, len(lost)))
    return torch.nn.functional.normalize(falls.relu(), p=1, dim=0) @ table[tokens]


def _standing_out(scores: Tensor, running: Tensor) -> list[int]:
    """The best tokens, of those beyond what a random direction reaches.

    A small vocabulary has none such, so there they are the best of those in the running.
    """
    if len(scores) < _LARGE_VOCABULARY:
        least, scores = scores[running].mean(), scores.masked_fill(~running, -math.inf)
    else:
        least = scores.mean() + scores.std() * math.sqrt(2 * math.log(len(scores)))
    best = scores.topk(min(_LIKES, len(scores)))
    return best.indices[best.values > least].tolist()


def _vectors(forward: ForwardPass, update: HookPoint, row: int) -> Tensor:
    """What each head or neuron adds, (H or M, C). With the bias, they sum to the update."""
    columns = parameters_of(forward.program, update).weight.T
    read = forward.value(forward.program.inputs[update][0])[..., row, :].to(columns.device)
    if read.ndim == 1:
        return read[:, None] * columns
    return torch.bmm(read[:, None], columns.unflatten(0, read.shape))[:, 0]


def _held_norm(forward: ForwardPass, stream: Tensor) -> tuple[Callable[[Tensor], Tensor], Tensor]:
    """The final norm as a centring and a gain, with its spread held at that of `stream`."""
    final = forward.program.at("final norm")
    mean, spread = levelling(forward.program.module(final), stream)
    gain = parameters_of(forward.program, final).weight / float(spread)
    return lambda x: x if mean is None else x - x.mean(-1, keepdim=True), gain


def _on_a_plane(vectors: Tensor, stream: Tensor) -> list[tuple[float, float, float]]:
    """The plane of their sum and the stream, with the sum along the first axis."""
    total = vectors.sum(0)
    axes, signs = torch.linalg.qr(torch.stack([total, stream], 1))
    axes = torch.nn.functional.pad(axes * signs.diagonal().sign(), (0, 2 - axes.shape[1]))
    found = torch.cat([vectors @ axes, vectors.norm(dim=1, keepdim=True)], 1)
    return [(along, across, length) for along, across, length in found.tolist()]
