"""Learning BPE's merges from a text."""

import re
from collections import Counter
from dataclasses import dataclass, field
from itertools import accumulate, pairwise
from typing import Any

from gptwalk.model.lessons.lesson import Desk, Lesson, watched

MOST_MERGES = 100
TEXT = (
    "the thinker thinks that the other thinker is thinking of nothing, "
    "and the singer sings that the other singer is singing of the king"
)
_WORD = re.compile(r" ?\w+| ?[^\s\w]+|\s+(?!\S)|\s")  # as in GPT-2, a word owns its space
_RIVALS = 6

Pair = tuple[str, str]
Words = list[list[str]]


def learn(words: Words, vocab: list[str], most: int) -> list[Pair]:
    merges = []
    for _ in range(most):
        counts = count_pairs(words)
        best = commonest(counts, vocab)
        if counts[best] < 2:
            break  # nothing repeats
        words = [join(w, best) for w in words]
        vocab.append(best[0] + best[1])
        merges.append(best)
    return merges


def count_pairs(words: Words) -> Counter[Pair]:
    return Counter(pair for word in words for pair in pairwise(word))


def ranked(counts: Counter[Pair], vocab: list[str]) -> list[Pair]:
    """Of pairs that are equally common, older tokens come first, as in `tokenizers`."""
    age = {token: n for n, token in reversed(list(enumerate(vocab)))}
    return sorted(counts, key=lambda pair: (-counts[pair], age[pair[0]], age[pair[1]]))


def commonest(counts: Counter[Pair], vocab: list[str]) -> Pair:
    return next(iter(ranked(counts, vocab)), ("", ""))


def join(word: list[str], pair: Pair) -> list[str]:
    joined: list[str] = []
    for piece in word:
        if joined and (joined[-1], piece) == pair:
            joined[-1] += piece
        else:
            joined.append(piece)
    return joined


@dataclass(frozen=True)
class Learning:
    words: list[str]
    closed: list[int | None]  # for each character, the merge that joins it to the one before
    merges: list[Pair] = field(default_factory=list)
    counts: list[list[tuple[Pair, int]]] = field(default_factory=list)  # before each merge


def learning(desk: Desk) -> Lesson:
    text = desk.field(0) or TEXT
    found, vocab = Learning(_WORD.findall(text), [None] * len(text)), sorted(set(text))

    def note(name: str, value: Any) -> None:
        if name == "counts":
            desk.pause()
            found.counts.append([(pair, value[pair]) for pair in ranked(value, vocab)[:_RIVALS]])
        elif name == "words":
            starts = {0, *accumulate(len(piece) for word in value for piece in word)}
            for at, closed in enumerate(found.closed):
                if closed is None and at not in starts:
                    found.closed[at] = len(found.counts) - 1

    found.merges.extend(watched(learn, note)([*map(list, found.words)], vocab, MOST_MERGES))
    return Lesson([learn], found)
