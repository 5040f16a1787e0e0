"""How wrong a network is, in nats a token."""

import math
from collections.abc import Callable, Iterator

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from gptwalk.model.assembly.language_model import LanguageModel
from gptwalk.model.attention import fused_attention
from gptwalk.model.recording.foreign import Foreign
from gptwalk.model.training.corpus import Corpus, Ids, windows_at

_TOKENS_A_PASS = 2048  # bounds memory: GPT-2's logits for this many are 400 MB


def cross_entropy(logits: Tensor, y: Tensor) -> Tensor:
    """Minus the log of the probability given to each true token: (B, T, V), (B, T) -> (B, T)."""
    return functional.cross_entropy(logits.flatten(0, 1), y.flatten(), reduction="none").view_as(y)


def loss_window(model: LanguageModel) -> int:
    return min(model.context, _TOKENS_A_PASS)


def text_loss(model: LanguageModel, ids: Ids, limit: int | None = None) -> float:
    """The mean loss in float32, over consecutive windows of `loss_window` tokens."""

    def predict(x: Tensor) -> Tensor:
        if isinstance(model.network, Foreign):
            return model(x)
        positions = torch.arange(x.shape[1], device=model.device)[None]
        return model.network.forward(x.to(model.device), positions, fused_attention)

    return mean_loss(predict, ids, loss_window(model), limit)


@torch.no_grad()
def mean_loss(
    predict: Callable[[Tensor], Tensor], ids: Ids, window: int, limit: int | None = None
) -> float:
    """Every token but the first is predicted once, or about `limit` of them, evenly spread."""
    total, count = 0.0, 0
    for batch in _consecutive(ids, window, limit):
        logits = predict(batch[:, :-1])
        losses = cross_entropy(logits, batch[:, 1:].to(logits.device))
        total += float(losses.sum())
        count += losses.numel()
    return total / count


def _consecutive(ids: Ids, window: int, limit: int | None) -> Iterator[Tensor]:
    whole, left_over = divmod(len(ids) - 1, window)
    starts = np.arange(whole) * window
    if limit is not None and whole and limit < len(ids) - 1:
        wanted = max(1, limit // window)
        starts, left_over = starts[np.arange(wanted) * whole // wanted], 0
    rows = max(1, _TOKENS_A_PASS // window)
    for first in range(0, len(starts), rows):
        yield windows_at(ids, starts[first : first + rows], window)
    if left_over:
        yield windows_at(ids, np.array([whole * window]), left_over)


def uniform_loss(corpus: Corpus) -> float:
    """The loss of guessing blindly."""
    return math.log(corpus.tokenizer.size)


def bigram_loss(corpus: Corpus) -> float:
    """The validation loss of counting which token follows which in the training part."""
    size = corpus.tokenizer.size
    pairs, counts = _count_pairs(corpus.train, size)
    asked, times = _count_pairs(corpus.validation, size)
    place = pairs.searchsorted(asked).clip(max=len(pairs) - 1)
    seen = np.where(pairs[place] == asked, counts[place], 0)
    totals = np.bincount(pairs // size, counts, minlength=size)
    # One imagined occurrence, shared among a row, keeps an unseen pair possible.
    probs = (seen + 1 / size) / (totals[asked // size] + 1)
    return float(np.average(-np.log(probs), weights=times))


def _count_pairs(ids: Ids, size: int, piece: int = 2**20) -> tuple[np.ndarray, np.ndarray]:
    """Each pair that occurs, as `first * size + second` in rising order, and how often."""
    parts = (ids[at : at + piece + 1].astype(np.int64) for at in range(0, len(ids) - 1, piece))
    tallies = [np.unique_counts(part[:-1] * size + part[1:]) for part in parts]
    pairs, owner = np.unique_inverse(np.concatenate([tally.values for tally in tallies]))
    return pairs, np.bincount(owner, np.concatenate([tally.counts for tally in tallies]))
