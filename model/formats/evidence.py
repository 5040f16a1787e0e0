"""A network's loss on a passage of text, as evidence of whether it has been read rightly."""

import math
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from gptwalk.model.assembly.networks import Network, count_parameters
from gptwalk.model.attention import fused_attention
from gptwalk.model.text.characters import CharacterTokenizer
from gptwalk.model.text.tokenizer import Tokenizer

CHARACTERS = 2**15  # of a passage, at most
_WORK = 2e9  # parameters × tokens in a batch
_LOGIT_COST = 100  # in parameters, for each token of the vocabulary
_BATCH_RANGE, _MOST_BATCHES = (64, 1024), 8
_LONGEST_WINDOW = 128
_IN_CACHE = 2**18  # logits that are scored at a time, so that they stay in the processor's cache
_COVERED = 0.9  # of the sample's characters, which a vocabulary must have

# Differences in loss, in nats.
MARGIN = 0.003  # that counts as better
_OVERCONFIDENT = 0.35
_GAIN_FROM_ORDER = 0.3
_SURE = 3  # standard errors
# On a text that is harder or easier than its own, a wrong variant can win by merely being less or
# more sure of itself. So there, each variant is scored at its best temperature.
_TEMPERATURES = (1.0, 0.75, 0.82, 0.9, 1.1, 1.25, 1.5, 2.0, 3.0, 5.0)
_NOISE_EDGE = 1.2


@dataclass(frozen=True)
class Passage:
    name: str
    ids: list[int]
    trained_on: bool


def english_sample(tokenizer: Tokenizer) -> Passage | None:
    """None if the vocabulary cannot spell it."""
    text = Path(__file__).with_name("sample.txt").read_text("utf-8")
    if isinstance(tokenizer, CharacterTokenizer):
        known = set(tokenizer.characters)
        spelled = [next(filter(known.__contains__, (c, c.swapcase())), "") for c in text]
        if sum(map(bool, spelled)) < _COVERED * len(text):
            return None
        text = "".join(spelled)
    return Passage("a sample of English", tokenizer.encode(text), trained_on=False)


@dataclass(frozen=True)
class _Scores:
    losses: Tensor  # (temperatures, tokens)
    entropy: Tensor  # of each prediction: the loss that the network itself expects


class Trial[Key: Hashable]:
    """Compares networks on one passage, reading no more of it than a verdict needs."""

    def __init__(self, passage: Passage, build: Callable[[Key], Network], first: Key) -> None:
        self.passage, self._build = passage, build
        network = build(first)
        cost = count_parameters(network) + _LOGIT_COST * network.config.vocab_size
        size = int(np.clip(_WORK / cost, *_BATCH_RANGE))
        window = min(network.config.context, _LONGEST_WINDOW, size, len(passage.ids) - 1)
        windows = torch.tensor(passage.ids).unfold(0, window + 1, window)
        self._batches = windows.split(max(1, size // window))[:_MOST_BATCHES]
        self._scores: dict[Key, list[_Scores]] = {}

    def beats(self, challenger: Key, holder: Key, margin: float = MARGIN) -> bool:
        """Whether its loss is lower by more than chance, and by enough to matter."""
        for count in range(1, len(self._batches) + 1):
            gains = self._losses(holder, count) - self._losses(challenger, count)
            gain, doubt = gains.mean(), _SURE * gains.std() / len(gains) ** 0.5
            if not abs(gain - margin) <= doubt:
                break
        return bool(gain > max(margin, doubt))

    def lead(self, winner: Key, loser: Key) -> float:
        """How much lower its loss is, on as much as both have read."""
        count = max(1, min(len(self._scores.get(each, ())) for each in (winner, loser)))
        return float((self._losses(loser, count) - self._losses(winner, count)).mean())

    def loss(self, key: Key) -> float:
        return float(self._read(key, len(self._batches)).losses[0].mean())

    def expected_loss(self, key: Key) -> float:
        return float(self._read(key, len(self._batches)).entropy.mean())

    def is_familiar(self, key: Key) -> bool:
        """Whether the network does about as well as it expects to."""
        return self.loss(key) < self.expected_loss(key) + _OVERCONFIDENT

    def fits(self, key: Key) -> bool:
        """Whether the network reads the passage as one that was read rightly would.

        Its training text is familiar to it, however little it has learned. On other text, it must
        at least do better than with the tokens shuffled.
        """
        if self.passage.trained_on:
            return self.is_familiar(key)
        ids = np.random.default_rng(0).permutation(self.passage.ids).tolist()
        shuffled, count = Trial(Passage("", ids, False), self._build, key), len(self._batches)
        gain = shuffled._losses(key, count).mean() - self._losses(key, count).mean()
        return bool(gain > _GAIN_FROM_ORDER)

    def _losses(self, key: Key, count: int) -> Tensor:
        losses = self._read(key, count).losses
        return losses[losses.mean(1).argmin()]

    def _read(self, key: Key, count: int) -> _Scores:
        known = self._scores.setdefault(key, [])
        if batches := self._batches[len(known) : count]:
            network = self._build(key)
            known += [self._score(network, batch) for batch in batches]
        return _joined(known[:count])

    def _score(self, network: Network, batch: Tensor) -> _Scores:
        following = batch[:, 1:].reshape(-1, 1)
        rows = max(1, _IN_CACHE // network.config.vocab_size)
        parts = zip(
            logits_for(network, batch[:, :-1]).split(rows), following.split(rows), strict=True
        )
        return _joined([self._score_rows(*each) for each in parts])

    def _score_rows(self, logits: Tensor, following: Tensor) -> _Scores:
        logprobs = logits.log_softmax(1)
        true = logprobs.gather(1, following)[:, 0]
        others = () if self.passage.trained_on else _TEMPERATURES[1:]
        bits = logprobs / math.log(2)  # exp2 takes half the time of exp
        losses = [(bits / each).exp2_().sum(1).log() - true / each for each in others]
        return _Scores(
            torch.stack([-true, *losses]), -torch.linalg.vecdot(logprobs.exp(), logprobs)
        )


def _joined(parts: list[_Scores]) -> _Scores:
    return _Scores(
        torch.cat([each.losses for each in parts], 1), torch.cat([each.entropy for each in parts])
    )


@torch.inference_mode()
def logits_for(network: Network, ids: Tensor) -> Tensor:
    """(B, T) -> (B × T, V)"""
    return network.forward(ids, torch.arange(ids.shape[1])[None], fused_attention).flatten(0, 1)


def is_untrained(network: Network) -> bool:
    """Whether its matrices still look like independent random numbers.

    The largest singular value of such a matrix is about (√rows + √columns) times their spread.
    Learning adds structure, and with it larger ones.
    """

    def edge(matrix: Tensor) -> float:
        noise = matrix.square().mean().sqrt() * sum(size**0.5 for size in matrix.shape)
        return float(torch.linalg.matrix_norm(matrix, 2) / noise)

    learned = [each for name, each in network.named_parameters() if "position" not in name]
    return not any(edge(each[:4096]) > _NOISE_EDGE for each in learned if each.ndim == 2)
