"""Patching: swap one activation for another prompt's, and see how far the prediction moves.

The result for each place is that of a `patch` edit.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import batched, product

import torch
from torch import Tensor

from gptwalk.model.attention import BlockLike
from gptwalk.model.base.errors import UserError
from gptwalk.model.parts.kv_cache import KVCache
from gptwalk.model.tracing.edits import Edit
from gptwalk.model.tracing.forward_pass import ForwardPass
from gptwalk.model.tracing.gradients import Gradients
from gptwalk.model.tracing.listed_pass import ListedPass
from gptwalk.model.tracing.listing import HookPoint
from gptwalk.model.tracing.recorder import Recorder
from gptwalk.model.tracing.tables import LOGITS

MAX_TOKENS = 128
_BATCH_TOKENS = 1024
_CACHED_TOKENS = 2048  # in a batch, counting those before the prompts differ
_LONG_TOKENS = 32  # from where the prompts differ: all the heads then take seconds
_LEADERS = 16


@dataclass(frozen=True)
class Patched:
    """The score with one head's blend, or one position of the stream into a block, swapped."""

    layer: int
    head: int | None
    row: int | None
    score: float


def patching_of(
    forward: ForwardPass, source: Sequence[int], token: int, rival: int | None
) -> Patching:
    make = _Batched if isinstance(forward, ListedPass) else Patching
    return make(forward, source, token, rival)


class Patching:
    """One whole pass for each place, which any model allows."""

    def __init__(
        self, forward: ForwardPass, source: Sequence[int], token: int, rival: int | None
    ) -> None:
        if problem := _problem(forward.window, source):
            raise UserError(problem, code="cannot_patch", param="source")
        self._forward, self._other = forward, forward.on(source)
        self._token, self._rival = token, rival
        self.own, self.other = (
            self._scores(each.value(LOGITS))[0] for each in (forward, self._other)
        )

    def heads(self) -> Iterator[list[Patched]]:
        program = self._forward.program
        for layer, head in product(reversed(range(program.layers)), range(program.heads)):
            yield [Patched(layer, head, None, self._with(program.at("blend", layer), head=head))]

    def positions(self) -> Iterator[list[Patched]]:
        program, rows = self._forward.program, range(len(self._forward.window))
        for layer, row in product(reversed(range(program.layers)), rows):
            yield [Patched(layer, None, row, self._with(program.boundaries[layer], row=row))]

    def _with(self, point: HookPoint, head: int | None = None, row: int | None = None) -> float:
        patch = Edit("patch", *point, head, row, source=self._other.window)
        patched = replace(self._forward, edits=(*self._forward.edits, patch))
        return self._scores(patched.only([LOGITS])[LOGITS][0, -1:])[0]

    def _scores(self, logits: Tensor) -> list[float]:
        return self._score(logits).tolist()

    def _score(self, logits: Tensor) -> Tensor:
        """The token's lead over the rival or, with no rival, the log of its probability."""
        against = logits.logsumexp(1) if self._rival is None else logits[:, self._rival]
        return logits[:, self._token] - against


class _Batched(Patching):
    """Many places share a batch, each starts at its own block, and shared tokens run once."""

    _forward: ListedPass

    def __init__(
        self, forward: ForwardPass, source: Sequence[int], token: int, rival: int | None
    ) -> None:
        super().__init__(forward, source, token, rival)
        length = len(forward.window)
        differs = next(row for row in range(length) if forward.window[row] != source[row])
        self._first = 0 if forward.edits else differs  # edits number their rows from 0
        self._at_once = min(_BATCH_TOKENS // (length - self._first), _CACHED_TOKENS // length)

    def heads(self) -> Iterator[list[Patched]]:
        """A batch at a time: those that promise most, then by block, the quickest first."""
        program = self._forward.program
        is_long = len(self._forward.window) - self._first >= _LONG_TOKENS
        leaders = self._promising() if is_long else []
        for layer, head in leaders:
            yield self._heads(layer, [head])
        for layer in reversed(range(program.layers)):
            rest = [head for head in range(program.heads) if (layer, head) not in leaders]
            for heads in batched(rest, self._at_once, strict=False):
                yield self._heads(layer, heads)

    def _promising(self) -> list[tuple[int, int]]:
        """Gradient × difference estimates each head, in one backward pass. It is never shown."""
        forward, program = self._forward, self._forward.program
        slopes = Gradients(forward).of_score(lambda logits: self._score(logits)[0])
        blends = [program.at("blend", layer) for layer in range(program.layers)]
        moves = (slopes[at].cpu() * (self._other.value(at) - forward.value(at)) for at in blends)
        sizes = torch.cat([each.sum((1, 2)).abs() for each in moves])
        best = sizes.topk(min(_LEADERS, len(sizes))).indices.tolist()
        return [divmod(place, program.heads) for place in best]

    def _heads(self, layer: int, heads: Sequence[int]) -> list[Patched]:
        blends = self._other.value(self._forward.program.at("blend", layer))[:, self._first :]
        stream = self._stream(self._forward, layer).expand(len(heads), -1, -1)
        which = torch.tensor(heads)
        scores = self._run(layer, stream, (which, blends[which]))
        return [Patched(layer, h, None, s) for h, s in zip(heads, scores, strict=True)]

    def positions(self) -> Iterator[list[Patched]]:
        for layer in reversed(range(self._forward.program.layers)):
            own, other = (self._stream(each, layer) for each in (self._forward, self._other))
            changed = (own != other).any(1)
            same = [*range(self._first), *(self._first + (~changed).nonzero()[:, 0]).tolist()]
            yield [Patched(layer, None, row, self.own) for row in same]
            for rows in changed.nonzero()[:, 0].split(self._at_once) if changed.any() else ():
                stream = own.repeat(len(rows), 1, 1)
                stream[torch.arange(len(rows)), rows] = other[rows]
                places = zip((self._first + rows).tolist(), self._run(layer, stream), strict=True)
                yield [Patched(layer, None, row, score) for row, score in places]

    def _stream(self, forward: ForwardPass, layer: int) -> Tensor:
        return forward.value(forward.program.boundaries[layer])[self._first :]

    def _past(self, layers: range, batch: int) -> KVCache:
        """The keys and values of the tokens before the prompts differ, which no patch changes."""
        forward, program, first = self._forward, self._forward.program, self._first
        memory = program.kv_memory(batch, len(forward.window))
        for layer in layers:
            for side, reader in enumerate(
                (program.at("scores", layer), program.at("blend", layer))
            ):
                memory[layer, side, :, :, :first] = forward.value(program.inputs[reader][1])[
                    :, :first
                ]
        return KVCache(memory, [first], len(forward.window) - first)

    @torch.inference_mode()
    def _run(
        self, layer: int, stream: Tensor, heads: tuple[Tensor, Tensor] | None = None
    ) -> list[float]:
        forward, first = self._forward, self._first
        layers = range(layer, forward.program.layers)
        recorder = _Batch(
            forward.program, forward.edits, {LOGITS}, layers, stream, forward.pause,
            forward.borrow, self._past(layers, len(stream)) if first else None, heads=heads,
        )  # fmt: skip
        ids, positions = forward.model.inputs(forward.window)
        kept = recorder.run(ids[:, first:], positions[:, first:], slice(-1, None))
        return self._scores(kept[LOGITS][:, 0])


@dataclass(kw_only=True)
class _Batch(Recorder):
    """Several variants of one pass, each of which may take one head's blend from elsewhere."""

    heads: tuple[Tensor, Tensor] | None = None  # a head for each, and its blend

    def _attend(self, block: BlockLike, q: Tensor, k: Tensor, v: Tensor) -> Tensor:
        mixed = super()._attend(block, q, k, v)
        if self.heads and block.index == self.layers[0]:
            heads, blends = self.heads
            mixed[torch.arange(len(heads)), heads] = blends.to(mixed.device)
        return mixed


def _problem(window: Sequence[int], source: Sequence[int]) -> str | None:
    if len(window) > MAX_TOKENS:
        return f"Patching takes up to {MAX_TOKENS} tokens, and this prompt has {len(window):,}."
    if len(source) != len(window):
        return (
            f"The second prompt has {len(source):,} tokens and the first has {len(window):,}. "
            "Make them the same length, so that their positions line up."
        )
    if tuple(source) == tuple(window):
        return "The two prompts are the same. Change a token or two in the second."
    return None
