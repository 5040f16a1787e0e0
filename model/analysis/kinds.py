"""What kind of head each head is, measured on random tokens that come twice.

Random text has no grammar to attend to, so only a habit of position or repetition shows.
"""

from typing import Literal

import numpy as np
import torch
from torch import Tensor

from gptwalk.model.base.errors import UserError
from gptwalk.model.tracing.tracer import Tracer

Kind = Literal["previous", "duplicate", "induction", "sink"]
KINDS: tuple[Kind, ...] = ("previous", "duplicate", "induction", "sink")
LENGTH, SEQUENCES = 50, 4


def head_scores(tracer: Tracer) -> dict[Kind, Tensor]:
    """For each kind, (layers, heads): the mean share of attention that goes where it looks."""
    model = tracer.model
    length = min(LENGTH, (model.context - 1) // 2, model.tokenizer.size - 1)
    if length < 2 or not tracer.program.layers:
        raise UserError("This model has no heads, or too short a context, to measure.")

    def compute() -> dict[Kind, Tensor]:
        dice, start = np.random.default_rng(0), model.tokenizer.start_id
        others = np.delete(np.arange(model.tokenizer.size), start)
        draws = [dice.choice(others, length, replace=False).tolist() for _ in range(SEQUENCES)]
        each = [_measure(tracer, [start, *ids, *ids], length) for ids in draws]
        return dict(zip(KINDS, torch.stack(each).mean(0), strict=True))

    return dict(tracer.cache.get((tracer.program, "head scores"), compute))


def _measure(tracer: Tracer, ids: list[int], length: int) -> Tensor:
    """(kinds, layers, heads). The queries are the second copy, the only one with a past to find."""
    points = [
        tracer.program.at("attention weights", layer) for layer in range(tracer.program.layers)
    ]
    kept = tracer.forward(ids).only(points)
    weights = torch.cat([kept[point] for point in points])
    rows = torch.arange(length + 1, len(ids))
    keys = [rows - 1, rows - length, rows - length + 1, rows * 0]
    return torch.stack([weights[:, :, rows, cols].mean(-1) for cols in keys])
