"""Meaning as direction: neighbours in the token table, sums of words, and a word in context."""

from contextlib import suppress
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import cosine_similarity, normalize, pad

from gptwalk.model.analysis.parameters import parameters_of
from gptwalk.model.base.errors import UserError
from gptwalk.model.lessons.lesson import Desk, Lesson, unsuited
from gptwalk.model.text.pieces import Piece, piece, pieces
from gptwalk.model.tracing.tracer import MAX_TOKENS

NEIGHBOURS, ANSWERS = 20, 7
_SUMS = {"characters": ("K", "k", "q")}
_USUAL_SUM = ("king", "man", "woman")
_LEAD = "Nobody ever says"  # of the second sentence, until the user writes one


def nearest(table: Tensor, vector: Tensor, count: int) -> tuple[Tensor, Tensor]:
    lengths = table.norm(dim=1) * vector.norm()
    cosines = table @ vector / (lengths + 1e-30)
    best = cosines.topk(count)
    return best.indices, best.values


def analogy(table: Tensor, rows: Tensor, count: int) -> tuple[Tensor, Tensor]:
    a, b, c = normalize(rows)  # length 1
    vector = a - b + c
    return nearest(table, vector, count)


def compare(one: Tensor, other: Tensor, i: int, j: int) -> Tensor:
    a = one[:, i]  # (blocks + 1, C)
    b = other[:, j]
    cosines = cosine_similarity(a, b)
    return cosines


@dataclass(frozen=True)
class Word:
    pieces: list[Piece]  # its vector is the mean of their rows
    point: list[float]


@dataclass(frozen=True)
class Near:
    piece: Piece
    cosine: float
    point: list[float]


@dataclass(frozen=True)
class Neighbourhood:
    centre: Word
    near: list[Near]
    kept: float  # the share of their variance that the plane keeps
    width: int


@dataclass(frozen=True)
class Sum:
    words: list[Word]
    point: list[float]  # of a − b + c, which lies in the plane of the three
    near: list[Near]


@dataclass(frozen=True)
class Parting:
    texts: list[list[Piece]]  # each up to the word, since nothing later reaches it
    row: int
    cosines: list[float]  # entering the first block, and leaving each


def neighbours(desk: Desk) -> Lesson:
    table = _table(desk)
    if desk.field(0):
        ids = _ids_of(desk, desk.field(0))
    elif desk.token is not None:
        desk.model.check_ids(ids := [desk.token], "token")
    else:
        ids = [desk.window()[-1 if desk.row is None else desk.row]]
    vector = table[ids].mean(0)
    best, cosines = nearest(table, vector, min(len(table), NEIGHBOURS + len(ids)))
    others = [n for n, token in enumerate(best.tolist()) if token not in ids][:NEIGHBOURS]
    best, cosines = best[others], cosines[others]
    spread = normalize(torch.cat([vector[None], table[best]]), dim=1).cpu()
    left, sizes, _ = torch.linalg.svd((spread - spread.mean(0)).nan_to_num(), full_matrices=False)
    points = _flat((left * sizes)[:, :2])
    kept = float(sizes[:2].square().sum() / sizes.square().sum().clamp_min(1e-30))
    centre = Word(pieces(desk.model.tokenizer, ids), points[0].tolist())
    near = _near(desk, best, cosines, points[1:])
    return Lesson([nearest], Neighbourhood(centre, near, kept, table.shape[1]))


def arithmetic(desk: Desk) -> Lesson:
    table, tokenizer = _table(desk), desk.model.tokenizer
    usual = _SUMS.get(tokenizer.unit, _USUAL_SUM)
    if all(map(desk.can_read, usual)):
        defaults = [_ids_of(desk, word) for word in usual]
    else:
        defaults = [[token] for token in [*dict.fromkeys(desk.window())] * 3][-3:]
    words = [_ids_of(desk, desk.field(n)) if desk.field(n) else defaults[n] for n in range(3)]
    rows = torch.stack([table[ids].mean(0) for ids in words])
    best, cosines = analogy(table, rows, min(len(table), ANSWERS))
    a, b, c = normalize(rows)
    axes, signs = torch.linalg.qr(torch.stack([a - b, c - b], 1).cpu())
    axes = axes * torch.where(signs.diagonal() < 0, -1, 1)
    vectors = torch.cat([torch.stack([a, b, c, a - b + c]), normalize(table[best])])
    points = _flat((vectors - (a + c) / 2).cpu() @ axes)
    placed = [Word(pieces(tokenizer, ids), points[n].tolist()) for n, ids in enumerate(words)]
    near = _near(desk, best, cosines, points[4:])
    return Lesson([analogy, nearest], Sum(placed, points[3].tolist(), near))


def parting(desk: Desk) -> Lesson:
    model, program, window = desk.model, desk.tracer.program, desk.window()
    if not program.layers:
        raise unsuited("This lesson needs a model with blocks, which add context to a word.")
    other, row = _second_sentence(desk, window)
    place = len(other) - 1 - other[::-1].index(window[row])
    # An edit of the prompt's own tokens means nothing in another sentence.
    shared = [e for e in desk.edits if e.row is None and e.col is None and e.source is None]
    passes = desk.tracer.forward(window, desk.edits), desk.tracer.forward(other, shared)
    one, two = (torch.stack([each.value(end) for end in program.boundaries]) for each in passes)
    texts = [pieces(model.tokenizer, ids) for ids in (window[: row + 1], other[: place + 1])]
    return Lesson([compare], Parting(texts, row, compare(one, two, row, place).tolist()))


def _second_sentence(desk: Desk, window: list[int]) -> tuple[list[int], int]:
    """Its ids, and the row of the prompt's token that it holds too."""
    model, row = desk.model, len(window) - 1 if desk.row is None else desk.row
    if not (text := desk.field(0)):
        lead = model.encode(_LEAD) if desk.can_read(_LEAD) else window[:row][::-1][:3]
        return [*lead, window[row]][-model.context :], row
    desk.read(text)
    other, most = model.encode(text), min(model.context, MAX_TOKENS)
    if len(other) > most:
        message = f"The second sentence has {len(other):,} tokens, and may have {most:,}."
        raise UserError(message, param="words")
    if desk.row is None:
        shared = [n for n, token in enumerate(window) if token in other]
        wordy = [n for n in shared if model.decode([window[n]]).strip().isalnum()]
        row = (wordy or shared or [row])[-1]
    if window[row] not in other:
        raise UserError(
            f"The second sentence does not hold the token “{model.decode([window[row]])}”. "
            "Write it there, or select a token of the prompt that both have.",
            param="words",
        )
    return other, row


def _table(desk: Desk) -> Tensor:
    program = desk.tracer.program
    for point in program.inputs:
        is_first = program.kind(point) == "lookup" and not program.if_any("token embedding")
        if program.role(point.step) == "token embedding" or is_first:
            with suppress(UserError):
                table = parameters_of(program, point).weight
                if len(table) >= desk.model.tokenizer.size:
                    return table[: desk.model.tokenizer.size].float()
    raise unsuited("This lesson needs a model with a token table, and none was found in this one.")


def _ids_of(desk: Desk, word: str) -> list[int]:
    """As the word stands inside a sentence, after a space, unless that takes more tokens."""
    bare = desk.read(word)
    if desk.model.tokenizer.unit != "tokens" or not desk.can_read(f" {word}"):
        return bare
    return min(desk.read(f" {word}"), bare, key=len)


def _flat(points: Tensor) -> Tensor:
    return pad(points, (0, 2 - points.shape[1]))


def _near(desk: Desk, ids: Tensor, cosines: Tensor, points: Tensor) -> list[Near]:
    found = zip(ids.tolist(), cosines.tolist(), points.tolist(), strict=True)
    return [Near(piece(desk.model.tokenizer, token), *rest) for token, *rest in found]
