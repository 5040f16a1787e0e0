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
from gptwalk.model.training.texts import Text

Ids = NDArray[np.unsignedinteger[Any]]  # as narrow as the vocabulary allows
PARTS = 10  # the last of this many equal parts is never trained on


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
        return "characters" if isinstance(self.tokenizer, CharacterTokenizer) else "tokens"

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


def encode(text: Text, base: Tokenizer | None = None) -> Corpus:
    """Tokenize with the text's own characters, or with the tokenizer of a model to fine-tune.

    Characters that such a model has never seen are added to the end of its vocabulary.
    """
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
    return corpus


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
