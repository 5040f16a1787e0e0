"""BPE on one word of the prompt, and what that hides of its letters."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import accumulate, pairwise
from math import inf
from typing import Any

from gptwalk.model.base.errors import UserError
from gptwalk.model.lessons.lesson import Desk, Lesson, unsuited, watched
from gptwalk.model.text.pieces import Piece, piece, pieces
from gptwalk.model.text.subwords import SubwordTokenizer
from gptwalk.model.text.tokenizer import Tokenizer

LONGEST_WORD = 40  # bytes. A longer one is cut between two of its tokens

Ranks = Mapping[tuple[str, str], float]


def bpe(pieces: list[str], rank: Ranks, vocab: Mapping[str, int]) -> list[int]:
    for _ in range(len(pieces)):
        pairs = list(pairwise(pieces))
        ranks = [rank.get(p, inf) for p in pairs]
        if min(ranks, default=inf) == inf:
            break  # no pair is in the list
        n = ranks.index(min(ranks))
        new = pieces[n] + pieces[n + 1]
        pieces[n : n + 2] = [new]
    ids = [vocab[piece] for piece in pieces]
    return ids


def whole(pieces: list[str], vocab: Mapping[str, int]) -> list[int]:
    word = "".join(pieces)
    ids = [vocab[word]]
    return ids


def look(tokenizer: Tokenizer, word: str, letter: str) -> tuple[int, list[int]]:
    count = word.lower().count(letter)  # for us
    ids = tokenizer.encode(word)  # for the model
    return count, ids


@dataclass(frozen=True)
class Stage:
    pieces: list[Piece]
    ranks: list[int | None]  # of each neighbouring pair, if it is in the list


@dataclass(frozen=True)
class Merging:
    word: str
    stages: list[Stage]  # before any merge, and after each
    joined: list[int]  # where each merge's left piece stood
    listed: int  # merges in the tokenizer's list
    shortcut: str | None  # "added" or "vocabulary", if the word is taken whole
    cut: bool  # whether it is only part of a longer word


@dataclass(frozen=True)
class Spelling:
    name: str
    pieces: list[Piece]


@dataclass(frozen=True)
class Letters:
    word: str
    letter: str
    count: int
    spellings: list[Spelling]


def merges(desk: Desk) -> Lesson:
    tokenizer = _subwords(desk)
    if not (tables := tokenizer.merges):
        raise unsuited("This model's tokenizer is not BPE, so it has no merges to walk.")
    ids, cut = _chosen_word(desk, tokenizer)
    word, listed = tokenizer.decode(ids), len(tables.ranks)
    real = Stage([piece(tokenizer, token) for token in ids], [])
    if tokenizer.is_added(ids[0]):
        whole([word], {word: ids[0]})
        return Lesson([whole], Merging(word, [real], [], listed, "added", cut))
    symbols = [symbol for token in ids for symbol in tokenizer.symbols(token)]
    if tables.whole_first and len(ids) == 1 and not cut:
        real = Stage([piece(tokenizer, token) for token in whole(symbols, tables.vocab)], [])
        return Lesson([whole], Merging(word, [real], [], listed, "vocabulary", cut))
    stages: list[Stage] = []
    joined: list[int] = []

    def note(name: str, value: Any) -> None:
        if name == "ranks":
            standing = [piece(tokenizer, tables.vocab[each]) for each in symbols]
            stages.append(Stage(standing, [None if each == inf else each for each in value]))
        elif name == "n" and len(joined) < len(stages):  # the line that joins names it again
            joined.append(value)

    known = all(each in tables.vocab for each in symbols)
    if not known or watched(bpe, note)(symbols, tables.ranks, tables.vocab) != ids:
        raise unsuited("This model's tokenizer does more than plain BPE, so it cannot be walked.")
    return Lesson([bpe], Merging(word, stages, joined, listed, None, cut))


def letters(desk: Desk) -> Lesson:
    tokenizer = _subwords(desk)
    ids, _ = _chosen_word(desk, tokenizer)
    text = tokenizer.decode(ids)
    word = text.strip() or text
    letter = desk.field(0).strip().lower() or Counter(word.lower()).most_common(1)[0][0]
    if len(letter) != 1:
        raise UserError(f"Give one letter to count, not “{letter[:20]}”.", param="words")
    # Some tokenizers put the space before a text themselves.
    lead = " " * (text.startswith(" ") and text != word and tokenizer.encode(word) != ids)
    count, _ = look(tokenizer, word, letter)
    others = {
        "small letters": word.lower(),
        "capitalised": word.capitalize(),
        "capitals": word.upper(),
        "spelled out": " ".join(word),
    }
    spellings, seen = [Spelling("as written", pieces(tokenizer, ids))], {word}
    for name, other in others.items():
        if other not in seen and not (name == "small letters" and not word.istitle()):
            seen.add(other)
            _, own = look(tokenizer, lead + other, letter)
            spellings.append(Spelling(name, pieces(tokenizer, own)))
    return Lesson([look], Letters(word, letter, count, spellings))


def _subwords(desk: Desk) -> SubwordTokenizer:
    tokenizer = desk.model.tokenizer
    if isinstance(tokenizer, SubwordTokenizer):
        return tokenizer
    how = "keeps its merges to itself" if tokenizer.unit == "tokens" else "merges nothing"
    raise unsuited(
        f"This lesson needs a model that cuts words into pieces by BPE. This one reads "
        f"{tokenizer.unit}, and its tokenizer {how}."
    )


def _chosen_word(desk: Desk, tokenizer: SubwordTokenizer) -> tuple[list[int], bool]:
    """The real ids of the selected token's word, or of the longest. True if it had to be cut."""
    window = desk.window()
    if desk.row is not None and tokenizer.is_added(window[desk.row]):
        return [window[desk.row]], False
    prompt = desk.prompt if isinstance(desk.prompt, str) else tokenizer.decode(desk.prompt)
    words = tokenizer.words(prompt + tokenizer.decode(desk.generated)) or [window[-1:]]

    def size(token: int) -> int:
        return len(tokenizer.token_bytes(token))

    def length(word: list[int]) -> tuple[bool, int]:
        return not tokenizer.is_added(word[0]), len(tokenizer.decode(word).strip())

    if desk.row is None:
        word, at = max(words, key=length), 0
    else:
        # Written tokens need not be those of their text, so the place is counted in bytes.
        wanted = sum(map(size, window[desk.row :]))
        places = [(each, n) for each in words for n in range(len(each))][::-1]
        ends = accumulate(size(each[n]) for each, n in places)
        reached = (place for place, end in zip(places, ends, strict=True) if end >= wanted)
        word, at = next(reached, places[-1])
    start, stop = at, at + 1
    while start and sum(map(size, word[start - 1 : stop])) <= LONGEST_WORD:
        start -= 1
    while stop < len(word) and sum(map(size, word[start : stop + 1])) <= LONGEST_WORD:
        stop += 1
    return word[start:stop], stop - start < len(word)
