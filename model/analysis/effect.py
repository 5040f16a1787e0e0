"""What a set of edits does: the prediction and the loss, without them and with them."""

from dataclasses import dataclass, replace

import torch

from gptwalk.model.analysis.predictions import Guess, best_guesses, by_position
from gptwalk.model.tracing.forward_pass import ForwardPass
from gptwalk.model.tracing.listing import HookPoint
from gptwalk.model.tracing.tables import LOGITS

_GUESSES = 3


@dataclass(frozen=True)
class Outcome:
    guesses: list[Guess]
    loss: float | None  # None for a prompt of one token


@dataclass(frozen=True)
class Effect:
    before: Outcome
    after: Outcome
    broken: HookPoint | None  # if the logits are not finite, the line where that began


def effect(edited: ForwardPass) -> Effect:
    before, after = (
        Outcome(best_guesses(each, each.value(LOGITS)[0], _GUESSES), by_position(each, slice(0))[1])
        for each in (replace(edited, edits=()), edited)
    )
    finite = edited.value(LOGITS).isfinite().all()
    return Effect(before, after, None if finite else _first_broken(edited))


def _first_broken(forward: ForwardPass) -> HookPoint:
    program = forward.program

    def is_broken(point: HookPoint) -> bool:
        value = forward.value(point)
        masked = (value == -torch.inf) & (program.steps[point.step].step.axis == "key")
        return not (value.isfinite() | masked).all()

    # Looking at the stream first spares a long pass the replay of its sound blocks.
    layer = next((end.layer for end in program.boundaries if is_broken(end)), None)
    suspects = (s for s in program.inputs if s.step in program.forward_steps and s.layer == layer)
    return next(filter(is_broken, suspects), LOGITS)
