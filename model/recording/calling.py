"""Handing ids to a module in the way that it expects, and finding the logits in its reply."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self

import torch
from torch import Tensor, nn

Arrangement = Literal["batch first", "sequence first", "no batch"]
_PLAIN = bool | int | float | str | None


@dataclass(frozen=True, eq=False)
class Calling:
    """A call that was made or might be, to be repeated with other ids."""

    args: tuple[Any, ...]
    kwargs: Mapping[str, Any] = field(default_factory=dict)
    arrangement: Arrangement = "batch first"

    @classmethod
    def seen(cls, args: tuple[Any, ...], kwargs: Mapping[str, Any]) -> Self | None:
        """None unless its first tensor holds ids. Objects such as a KV cache are left out."""

        def kept(each: object) -> object:
            if isinstance(each, Tensor):
                return each.detach().clone()
            return each if isinstance(each, _PLAIN) else None

        tensors = (each for each in (*args, *kwargs.values()) if isinstance(each, Tensor))
        if not _could_be_ids(next(tensors, None)):
            return None
        made = cls(tuple(map(kept, args)), {name: kept(each) for name, each in kwargs.items()})
        return made if made.ids.ndim == 2 else replace(made, arrangement="no batch")

    @classmethod
    def guesses(cls, seen: Self | None) -> Iterator[Self]:
        """The likeliest first. A mask that the script passed is never left out."""
        ids = torch.arange(2, 8).view(2, 3)
        plain, with_targets = cls((ids,)), cls((ids, ids + 1))
        if seen is None:
            yield from (plain, with_targets, cls((ids[0],), arrangement="no batch"))
        elif seen.has_mask or seen.arrangement == "no batch":
            yield seen
        else:
            yield from (plain, seen, with_targets)

    @property
    def ids(self) -> Tensor:
        found: Tensor = next(filter(_could_be_ids, (*self.args, *self.kwargs.values())))
        return found

    @property
    def rows(self) -> Tensor:
        """Its ids, (B, T)."""
        return self.ids.T if self.arrangement == "sequence first" else torch.atleast_2d(self.ids)

    @property
    def has_mask(self) -> bool:
        return any(map(self._is_mask, (*self.args, *self.kwargs.values())))

    def __call__(self, module: nn.Module, ids: Tensor, targets: Tensor | None = None) -> Any:
        """`ids` and `targets` are (B, T)."""
        targets = ids if targets is None else targets
        args = [self._filled(each, ids, targets) for each in self.args]
        named = {name: self._filled(each, ids, targets) for name, each in self.kwargs.items()}
        return module(*args, **named)

    def shrunk(self, module: nn.Module, size: int) -> tuple[Any, Tensor]:
        """The reply to a corner of this very call, and the ids in that corner."""
        tensors = (each for each in (*self.args, *self.kwargs.values()) if self._is_targets(each))
        targets = next(tensors, self.ids).reshape(self.rows.shape)
        ids = self.rows[:size, :size].contiguous()
        return self(module, ids, targets[:size, :size].contiguous()), ids

    def logits_in(self, reply: object, batch: int, length: int) -> Tensor | None:
        """The first tensor with a row for every token, as the model left it."""
        if isinstance(reply, Mapping):
            reply = [reply.get("logits"), *reply.values()]
        for each in reply if isinstance(reply, tuple | list) else [getattr(reply, "logits", reply)]:
            if not (isinstance(each, Tensor) and each.is_floating_point() and each.ndim > 1):
                continue
            if each.shape[:-1].numel() == batch * length or each.shape[::2] == (batch, length):
                return each
        return None

    def by_row(self, logits: Tensor, batch: int, length: int) -> Tensor:
        """(B, T, V)"""
        if logits.shape[:-1].numel() != batch * length:
            return logits.mT
        if self.arrangement == "sequence first":
            return logits.reshape(length, batch, -1).transpose(0, 1)
        return logits.reshape(batch, length, -1)

    def _filled(self, old: object, ids: Tensor, targets: Tensor) -> object:
        if not isinstance(old, Tensor):
            return old
        batch, length = ids.shape
        if old is self.ids:
            return self._arranged(ids).to(old.dtype)
        if self._is_targets(old):
            return self._arranged(targets).flatten() if old.ndim == 1 else self._arranged(targets)
        old = old.to(ids.device)
        if self._is_mask(old):
            corner = old[..., :length, :length]
            return corner[:1].expand(batch, *corner.shape[1:]) if old.ndim > 2 else corner
        if old.shape == self.ids.shape:  # positions, or a mask of padding
            start = old.flatten()[0]
            counts = not (old == start).all()
            row = start + torch.arange(length).to(old) if counts else start.expand(length)
            return self._arranged(row.expand(batch, length))
        return old[:length] if old.shape[:1] == self.rows.shape[1:] else old

    def _arranged(self, rows: Tensor) -> Tensor:
        if self.arrangement == "no batch":
            return rows[0]
        return rows.T.contiguous() if self.arrangement == "sequence first" else rows

    def _is_mask(self, each: object) -> bool:
        if not isinstance(each, Tensor) or each.ndim < 2 or each is self.ids:
            return False
        is_square = each.shape[-1] == each.shape[-2] and each.shape[-1] in self.ids.shape
        return is_square and len(each.unique()) == 2

    def _is_targets(self, each: Any) -> bool:
        if not _could_be_ids(each) or each is self.ids or each.numel() != self.ids.numel():
            return False
        rows = each.reshape(self.rows.shape)
        is_counting = (rows == torch.arange(rows.shape[1]).to(rows)).all()
        return not (is_counting or (each == 1).all() or self._is_mask(each))


def _could_be_ids(each: object) -> bool:
    return (
        isinstance(each, Tensor) and each.dtype in (torch.int64, torch.int32) and 0 < each.ndim <= 2
    )
