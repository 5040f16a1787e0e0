"""A text as token ids, cut into a part to learn from and a part to be tested on."""

import hashlib
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from gptwalk.model.base.errors import UserError
from gptwalk.model.text.characters import CharacterTokenizer
from gptwalk.model.text.tokenizer import Tokenizer
from gptwalk.model.text.words import WordTokenizer, words_in
from gptwalk.model.training.texts import Text

Ids = NDArray[np.unsignedinteger[Any]]  # as narrow as the vocabulary allows
PARTS = 10  # the last of this many equal parts is never trained on
MOST_WORDS = 2**16  # different ones, in a vocabulary of words


@dataclass(frozen=True, eq=False)
class Corpus:
    name: str
    tokenizer: Tokenizer
    ids: Ids

    @property
    def train(self) -> Ids:
        return self.ids[: len(self.ids) * (PARTS - 1) // PARTS]

    @property
    def validation(self) -> Ids:
        return self.ids[len(self.train) :]

    @property
    def unit(self) -> str:
        return self.tokenizer.unit

    @cached_property
    def fingerprint(self) -> str:
        return hashlib.sha256(self.ids.data).hexdigest()

    def require(self, window: int, advice: str = "Add more text, or lower --context.") -> None:
        """Refuse a text whose validation part could not fill one window."""
        if len(self.validation) <= window:
            raise UserError(
                f"There is too little text: {self.name} has {len(self.ids):,} {self.unit}, and "
                f"windows of {window:,} need at least {PARTS * window + 1:,}. {advice}",
                code="too_little_text",
                param="text",
            )

    def batch(self, size: int, window: int, dice: np.random.Generator) -> Tensor:
        """Windows from random places in the training part."""
        return windows_at(self.train, dice.integers(len(self.train) - window, size=size), window)


def windows_at(ids: Ids, starts: NDArray[np.int64], window: int) -> Tensor:
    """(len(starts), window + 1): the extra token is the last one's target."""
    return torch.from_numpy(ids[starts[:, None] + np.arange(window + 1)].astype(np.int64))


def encode(text: Text, base: Tokenizer | None = None, by_words: bool = False) -> Corpus:
    """Tokenize with the text's own characters or words, or as a model to fine-tune does.

    Those that such a model has never seen are added to the end of its vocabulary.
    """
    if isinstance(base, WordTokenizer) or (base is None and by_words):
        return _by_words(text, base.words if base else [])
    if base is not None and not isinstance(base, CharacterTokenizer):
        return Corpus(text.name, base, _subword_ids(text.pieces, base))
    known = base.characters if base else ""
    found: set[str] = set()
    waiting: deque[bytes] = deque()  # as str, one emoji would make a piece four times as large
    length = 0
    for piece in text.pieces:
        found.update(piece)
        waiting.append(piece.encode())
        length += len(piece)
    tokenizer = CharacterTokenizer(known + "".join(sorted(found - set(known))))
    return Corpus(text.name, tokenizer, _character_ids(waiting, length, tokenizer.characters))


def encode_strictly(text: Text, tokenizer: Tokenizer) -> Corpus:
    """Tokenize for a model that will not learn, and so cannot take on new characters."""
    corpus = encode(text, tokenizer)
    if isinstance(corpus.tokenizer, CharacterTokenizer):
        tokenizer.encode(corpus.tokenizer.characters)  # raises, naming each unknown one
    if isinstance(corpus.tokenizer, WordTokenizer):
        tokenizer.encode(" ".join(corpus.tokenizer.words))
    return corpus


def _by_words(text: Text, known: list[str]) -> Corpus:
    """Words are numbered as they first appear, so that the text is read only once."""
    id_of = {word: index for index, word in enumerate(known)}
    parts = [np.empty(0, np.uint16)]
    for piece in text.pieces:
        ids = [id_of.setdefault(word, len(id_of)) for word in words_in(piece)]
        if len(id_of) > MOST_WORDS:
            raise UserError(
                f"{text.name} has more than {MOST_WORDS:,} different words, each of which would "
                "be a token. Use less text, or a model with --vocabulary characters.",
                param="text",
            )
        parts.append(np.array(ids, np.uint16))
    return Corpus(text.name, WordTokenizer(list(id_of)), np.concatenate(parts))


def _character_ids(waiting: deque[bytes], length: int, characters: str) -> Ids:
    """Empties `waiting` as it goes, so that the text is not held twice."""
    ids: Ids = np.empty(length, np.min_scalar_type(len(characters)))
    points = _code_points(characters)
    id_of = np.zeros(points.max(initial=0) + 1, ids.dtype)
    id_of[points] = np.arange(len(points))
    done = 0
    while waiting:
        piece = _code_points(waiting.popleft().decode())
        ids[done : done + len(piece)] = id_of[piece]
        done += len(piece)
    return ids


def _code_points(text: str) -> NDArray[np.uint32]:
    return np.frombuffer(text.encode("utf-32-le"), "<u4")


def _subword_ids(pieces: Iterable[str], tokenizer: Tokenizer) -> Ids:
    dtype = np.min_scalar_type(tokenizer.size)
    parts = [np.array(tokenizer.encode(piece), dtype) for piece in pieces]
    return np.concatenate([np.empty(0, dtype), *parts])
