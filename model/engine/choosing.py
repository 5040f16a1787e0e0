"""From a row of logits to a token, and to the scores that are reported with it."""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from gptwalk.model.engine.requests import Request, Score
from gptwalk.model.sampling import sample

Scored = tuple[Score | None, tuple[Score, ...]]  # a token's own score, and the best at its position
UNSCORED: Scored = (None, ())


class Chooser:
    """Applies one request's penalties, bias and min_p, then hands over to the `sample` listing."""

    def __init__(self, request: Request) -> None:
        self._request = request
        self._counts: Counter[int] = Counter()
        self._shifts = dict(request.logit_bias)

    def twin(self) -> Chooser:
        """One that can run ahead without changing this one's counts."""
        twin = Chooser(self._request)
        twin._counts, twin._shifts = self._counts.copy(), self._shifts.copy()
        return twin

    def choose(self, logits: Tensor, ids: Sequence[int]) -> int:
        """The token to follow `ids`."""
        request = self._request
        if (factor := request.repetition_penalty) != 1:
            seen = torch.tensor(list(set(ids)))
            own = logits[seen]
            logits = logits.index_copy(0, seen, torch.where(own > 0, own / factor, own * factor))
        if self._shifts:
            logits = logits.clone()
            logits.numpy()[list(self._shifts)] += np.fromiter(self._shifts.values(), np.float32)
        if request.min_p:
            least = logits.max() + request.settings.temperature * math.log(request.min_p)
            logits = logits.masked_fill(logits < least, -torch.inf)
        if request.settings.top_k == 1:
            token = int(logits.numpy().argmax())  # `sample` would draw from this one alone
        else:
            token = sample(logits, request.settings, len(ids))
        if request.presence_penalty or request.frequency_penalty:
            self._counts[token] += 1
            penalty = request.presence_penalty + request.frequency_penalty * self._counts[token]
            self._shifts[token] = request.logit_bias.get(token, 0.0) - penalty
        return token


def check_finite(logits: Tensor) -> None:
    if not np.isfinite(logits.numpy()).all():
        raise FloatingPointError("the model's logits are not finite numbers")


def score(logits: Tensor, tokens: Sequence[int], count: int) -> list[Scored]:
    """For each token: its score in its row of `logits`, (R, V), and that row's `count` best."""
    logits = logits[: len(tokens)]
    best = logits.topk(min(count, logits.shape[1])).indices
    # One gather for both, so that a greedy token's logprob equals the best one exactly.
    ids = torch.cat([torch.tensor(tokens, dtype=torch.long)[:, None], best], dim=1)
    columns = ids, logits.gather(1, ids), logits.log_softmax(1).gather(1, ids)
    rows = [
        tuple(map(Score, *row, strict=True))
        for row in zip(*(c.tolist() for c in columns), strict=True)
    ]
    return [(row[0], row[1:]) for row in rows]
