"""One pass of the listing's `forward` over the new tokens of many sequences.

The tokens lie end to end as a single sequence, (1, N), so nothing is padded and each weight is
read once. Only attention cares whose token is whose, and attention is passed in.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import accumulate

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

from gptwalk.model.assembly.language_model import LanguageModel
from gptwalk.model.assembly.networks import Network
from gptwalk.model.attention import BlockLike, fused_attention, visible
from gptwalk.model.engine.pruning import pruned
from gptwalk.model.engine.slots import Slot, Slots
from gptwalk.model.parts.kv_cache import KVCache
from gptwalk.model.recording.foreign import Foreign

_PRODUCTS_AT_ONCE = 2**28  # of queries with keys: about 10 ms on two cores
_PADDING = 64  # keys: reading this many in vain costs less than a call of its own


@dataclass(frozen=True)
class Span:
    """Tokens that follow those in `slot`."""

    slot: Slot
    ids: list[int]
    wanted: int  # how many of the last need logits

    @property
    def start(self) -> int:
        return len(self.slot.ids)


def run(
    model: LanguageModel,
    slots: Slots,
    spans: Sequence[Span],
    pause: Callable[[], None] = lambda: None,
) -> Sequence[Tensor]:
    """Each span's logits, (wanted, V), on the CPU. Its tokens join its slot.

    `pause` is called in each block. If it raises, no slot has gained a token.
    """
    network = model.network
    logits: Sequence[Tensor]
    if isinstance(network, Foreign):
        each = (network.last_logits(span.slot.ids, span.ids, span.wanted, pause) for span in spans)
        logits = [rows.float().cpu() for rows in each]
    else:
        logits = _together(network, model.device, slots, spans, pause)
    for span in spans:
        span.slot.ids += span.ids
    return logits


def _together(
    network: Network,
    device: torch.device,
    slots: Slots,
    spans: Sequence[Span],
    pause: Callable[[], None],
) -> Sequence[Tensor]:
    ends = list(accumulate(len(span.ids) for span in spans))
    ids = [token for span in spans for token in span.ids]
    positions = [span.start + n for span in spans for n in range(len(span.ids))]
    rows = [row for s, end in zip(spans, ends, strict=True) for row in range(end - s.wanted, end)]
    if len(rows) < len(ids):
        network = pruned(network, torch.tensor(rows, dtype=torch.long, device=device), len(ids))
    inputs = torch.tensor([[ids], [positions]], device=device)
    logits = network.forward(inputs[0], inputs[1], CachedAttention(slots, spans, pause))[0]
    return logits.float().cpu().split_with_sizes([span.wanted for span in spans])


class CachedAttention:
    """An `attend` that stores each span's keys and values, and lets it see its own past only.

    In the last block it returns only the rows that are wanted.
    """

    def __init__(self, slots: Slots, spans: Sequence[Span], pause: Callable[[], None]) -> None:
        groups: list[list[Span]] = []
        for span in spans:
            if groups and _can_join(groups[-1], span):
                groups[-1].append(span)
            else:
                groups.append([span])
        self._parts = [_Abreast(slots, g) if g[1:] else _Alone(slots, g[0], pause) for g in groups]
        self._pause = pause
        self._group = slots.group
        self._sizes = [sum(len(span.ids) for span in group) for group in groups]

    def __call__(self, block: BlockLike, q: Tensor, k: Tensor, v: Tensor) -> Tensor:
        self._pause()
        if self._group > 1:
            k, v = k[:, :: self._group], v[:, :: self._group]
        if len(self._parts) == 1:
            return self._parts[0](block, q, k, v)
        shares = [each.split_with_sizes(self._sizes, dim=2) for each in (q, k, v)]
        mixed = [part(block, *qkv) for part, *qkv in zip(self._parts, *shares, strict=True)]
        return torch.cat(mixed, dim=2)


def _can_join(group: list[Span], span: Span) -> bool:
    first, last = group[0], group[-1]
    return (
        len(span.ids) == len(last.ids) == span.wanted == last.wanted == 1
        and span.slot.index == last.slot.index + 1
        and abs(span.start - first.start) <= _PADDING
    )


class _Alone:
    """Any number of tokens for one slot."""

    def __init__(self, slots: Slots, span: Span, pause: Callable[[], None]) -> None:
        memory, count = slots.memory[:, :, span.slot.index, None], len(span.ids)
        self._cache, self._pause = KVCache(memory, [span.start], count), pause
        layers, _, _, heads, _, size = memory.shape
        self._last_block, self._unwanted = layers - 1, count - span.wanted
        products = count * self._cache.length * slots.group * heads * size
        self._pieces = math.ceil(products / _PRODUCTS_AT_ONCE)
        self._mask = None  # made once: torch would turn a boolean one into this in every block
        if span.start and count > 1:
            seen = visible(count, self._cache.length, memory.device)
            self._mask = torch.where(seen, 0.0, -torch.inf).to(memory)

    def __call__(self, block: BlockLike, q: Tensor, k: Tensor, v: Tensor) -> Tensor:
        k, v = self._cache.extend(block.index, k, v)
        if self._unwanted and block.index == self._last_block:
            q = q[:, :, self._unwanted :]
        if q.shape[1] == k.shape[1]:
            return self._in_pieces(block, q, k, v)
        # A group's heads become a batch, over which its keys and values are repeated for free.
        q = q[0].unflatten(0, (k.shape[1], -1)).transpose(0, 1)  # (group, H / group, T, D)
        k, v = (each.expand(len(q), -1, -1, -1) for each in (k, v))
        return self._in_pieces(block, q, k, v).transpose(0, 1).flatten(0, 1)[None]

    def _in_pieces(self, block: BlockLike, q: Tensor, k: Tensor, v: Tensor) -> Tensor:
        """Far into a long prompt, a few heads at a time, so that the pauses stay frequent."""
        if self._pieces <= 1:
            return self._attend(block, q, k, v)
        mixed = []
        for heads in zip(*(each.chunk(self._pieces, dim=1) for each in (q, k, v)), strict=True):
            mixed.append(self._attend(block, *heads))
            self._pause()
        return torch.cat(mixed, dim=1)

    def _attend(self, block: BlockLike, q: Tensor, k: Tensor, v: Tensor) -> Tensor:
        if self._mask is None or q.shape[2] < len(self._mask):
            return fused_attention(block, q, k, v)
        return scaled_dot_product_attention(q, k, v, self._mask, scale=block.scale)


class _Abreast:
    """One token for each of B neighbouring slots of similar length, attended as a batch."""

    def __init__(self, slots: Slots, spans: Sequence[Span]) -> None:
        memory, first = slots.memory, spans[0].slot.index
        starts = [span.start for span in spans]
        self._cache = KVCache(memory[:, :, first : first + len(spans)], starts, 1)
        unwritten = torch.arange(self._cache.length) > torch.tensor(starts).view(-1, 1, 1, 1)
        self._mask = torch.where(unwritten, -torch.inf, 0.0).to(memory)

    def __call__(self, block: BlockLike, q: Tensor, k: Tensor, v: Tensor) -> Tensor:
        k, v = k.transpose(0, 2), v.transpose(0, 2)  # (1, H, B, D) -> (B, H, 1, D)
        keys, values = self._cache.extend(block.index, k, v)
        q = q.transpose(0, 2)
        shape = q.shape
        q = q.reshape(*keys.shape[:2], -1, shape[3])  # a group's heads become rows of queries
        mixed = scaled_dot_product_attention(q, keys, values, self._mask, scale=block.scale)
        return mixed.reshape(shape).transpose(0, 2)
