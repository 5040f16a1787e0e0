"""The KV cache: one written token, with what it costs with the cache and without."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import linear
from torch.overrides import TorchFunctionMode

from gptwalk.model.assembly.networks import Network, predicting
from gptwalk.model.attention import Attend, BlockLike, attention
from gptwalk.model.base.errors import UserError
from gptwalk.model.engine.linears import with_products
from gptwalk.model.lessons.figure import at_most, gap
from gptwalk.model.lessons.lesson import Desk, Lesson, unsuited, watched
from gptwalk.model.recording.foreign import Foreign
from gptwalk.model.sampling import sample
from gptwalk.model.text.pieces import Piece, piece, pieces
from gptwalk.model.tracing.tracer import MAX_TOKENS

MOST_WRITTEN = 12
_ROWS, _CHANNELS = 16, 8  # that are sent to be drawn
_NOT_VALUES = ("past", "block")  # the line that stores into the cache names these
_PRODUCTS = {linear, torch.matmul, Tensor.matmul, Tensor.__matmul__}

Past = dict[int, tuple[Tensor, Tensor]]


def next_logits(gpt: Network, ids: Tensor, positions: Tensor, cached: Attend) -> Tensor:
    new = ids[:, -1:]
    at = positions[:, -1:]
    logits = gpt.forward(new, at, cached)
    return logits


def cached(past: Past, block: BlockLike, q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    old_k, old_v = past[block.index]
    keys = torch.cat([old_k, k], dim=2)
    values = torch.cat([old_v, v], dim=2)
    past[block.index] = keys, values
    scores = q @ keys.mT * block.scale
    weights = scores.softmax(dim=-1)
    mixed = weights @ values
    return mixed


class Counted(TorchFunctionMode):
    """Counts the multiplications in every matrix product, and gives way before each."""

    def __init__(self, pause: Callable[[], None]) -> None:
        super().__init__()
        self._pause, self.multiplications = pause, 0

    def __torch_function__(
        self,
        func: Callable[..., Any],
        types: Sequence[type],
        args: tuple[Any, ...] = (),
        kwargs: Mapping[str, Any] | None = None,
    ) -> Any:
        result = func(*args, **kwargs or {})
        if func in _PRODUCTS:
            self.multiplications += result.numel() * args[0].shape[-1]
            self._pause()  # this mode is off in here, so other work is not counted
        return result


def _plain(weight: Tensor, bias: Tensor | None) -> nn.Module:
    """The server's own products are packed in ways that cannot be counted."""
    product = nn.Linear(1, 1, device="meta")
    product._parameters.update(weight=weight, bias=bias)  # type: ignore[call-overload]
    return product


@dataclass(frozen=True)
class Work:
    rows: int  # that go through the blocks
    multiplications: int
    bytes: int  # kept for the next token


@dataclass(frozen=True)
class Growing:
    number: int  # of the written token, counting from 1
    most: int
    tokens: list[Piece]  # the last few that are read
    written: Piece
    # One head's values, for those tokens and the first few channels.
    q: list[float]
    keys: list[list[float]]
    values: list[list[float]]
    scores: list[float]
    weights: list[float]
    mixed: list[float]
    plain: Work
    cached: Work
    shared_bytes: int  # if heads that share their keys and values kept one copy
    gap: str  # the most that a logit differs between the two


def growing(desk: Desk) -> Lesson:
    model, program, ids = desk.model, desk.tracer.program, desk.ids()
    if isinstance(model.network, Foreign) or not program.layers:
        raise unsuited(
            "This lesson puts a KV cache into the model's attention, so it needs a model with "
            "blocks that runs on gptwalk's own code."
        )
    program.at("scores", desk.layer, desk.head)
    room = min(model.context, MAX_TOKENS)
    if len(ids) >= room:
        raise UserError(
            f"This lesson needs a prompt of under {room:,} tokens, and this one has {len(ids):,}. "
            "Once a model's window slides, every position changes and its cache is no use.",
            param="prompt",
        )
    most = min(MOST_WRITTEN, room - len(ids) + 1)
    wanted = int(min(max(desk.numbers[0], 2), most)) if desk.numbers else 2
    network = predicting(with_products(model.network, _plain), slice(-1, None))
    past: Past = {}
    seen: dict[str, Tensor] = {}
    rows: list[int] = []

    def spelled_out(keep: Past, block: BlockLike, q: Tensor, k: Tensor, v: Tensor) -> Tensor:
        keep[block.index] = k, v
        rows.append(q.shape[2])
        return attention(block, q, k, v)

    def from_cache(block: BlockLike, q: Tensor, k: Tensor, v: Tensor) -> Tensor:
        rows.append(q.shape[2])
        if block.index != desk.layer:
            return cached(past, block, q, k, v)
        seen["q"] = q
        return watched(cached, seen.__setitem__)(past, block, q, k, v)

    def measured(run: Callable[..., Tensor], attend: Attend) -> tuple[Tensor, int, int]:
        with Counted(desk.pause) as counted:
            logits = run(*model.inputs(ids), attend)
        if not logits.isfinite().all():
            raise unsuited("This model's logits are NaN or infinite, so it writes nothing.")
        return logits[0, 0].cpu(), rows[-1], counted.multiplications

    logits, *work = measured(network.forward, partial(spelled_out, past))
    token, number = sample(logits, desk.settings, len(ids)), 1
    while number < wanted:
        ids, number = [*ids, token], number + 1
        logits, *work = measured(partial(next_logits, network), from_cache)
        token = sample(logits, desk.settings, len(ids))
        if token in model.tokenizer.end_ids:  # Write stops here too
            most = wanted = number
    again, *plain_work = measured(network.forward, partial(spelled_out, {}))
    kept = sum(each.nbytes for pair in past.values() for each in pair)
    own = {name: each[0, desk.head] for name, each in seen.items() if name not in _NOT_VALUES}
    found = Growing(
        number,
        most,
        pieces(model.tokenizer, ids)[-_ROWS:],
        piece(model.tokenizer, token),
        **{name: own[name][0, :_CHANNELS].tolist() for name in ("q", "mixed")},
        **{name: own[name][-_ROWS:, :_CHANNELS].tolist() for name in ("keys", "values")},
        **{name: own[name][0, -_ROWS:].tolist() for name in ("scores", "weights")},
        plain=Work(plain_work[0], plain_work[1], 0),
        cached=Work(work[0], work[1], kept),
        shared_bytes=kept * program.head_counts[1] // program.heads,
        gap=at_most(gap(logits, again)),
    )
    return Lesson([next_logits, cached], found)
