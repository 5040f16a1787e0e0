"""Tensors worth remembering, within a budget of bytes. Anything here can be computed again."""

import threading
from collections.abc import Callable, Hashable, Mapping
from typing import Any, Protocol

from cachetools import LRUCache

DEFAULT_BYTES = 480 * 2**20
_ENTRY_BYTES = 2**16  # charged on top for each entry, whose key holds a whole window of ids
_URGENT_SHARE = 0.5  # of the budget, from which other callers cannot push an urgent one's entries


class Held(Protocol):
    """A tensor, or something that holds some."""

    @property
    def nbytes(self) -> int: ...


def _size(tensors: Mapping[Any, Held]) -> int:
    return _ENTRY_BYTES + sum(tensor.nbytes for tensor in tensors.values())


class TensorCache:
    def __init__(
        self,
        budget: int = DEFAULT_BYTES,
        is_urgent: Callable[[], bool] = lambda: False,
        wait_until: Callable[[Callable[[], bool]], None] = lambda condition: None,
    ) -> None:
        """`is_urgent` speaks of the present caller. `wait_until` runs other callers' work."""
        self._budget, self._is_urgent, self._wait_until = budget, is_urgent, wait_until
        self._usual: LRUCache[Hashable, Mapping[Any, Any]] = LRUCache(budget, _size)
        self._urgent: LRUCache[Hashable, Mapping[Any, Any]] = LRUCache(budget, _size)
        self._computing: set[tuple[Hashable, bool]] = set()  # (key, for an urgent caller)
        self._lock = threading.Lock()

    @property
    def used(self) -> int:
        return int(self._usual.currsize + self._urgent.currsize)

    def forget(self, owner: object) -> None:
        """Drop the entries whose keys start with `owner`, which they would keep alive."""
        with self._lock:
            for cache in (self._usual, self._urgent):
                for key in [key for key in cache if isinstance(key, tuple) and key[0] is owner]:
                    del cache[key]

    def peek(self, key: Hashable) -> Mapping[Any, Any] | None:
        with self._lock:
            if self._is_urgent() and key in self._usual:
                self._urgent[key] = self._usual.pop(key)
            return self._urgent[key] if key in self._urgent else self._usual.get(key)

    def take(self, key: Hashable) -> Mapping[Any, Any] | None:
        with self._lock:
            return self._usual.pop(key, None) or self._urgent.pop(key, None)

    def get[Key, Value: Held](
        self, key: Hashable, compute: Callable[[], Mapping[Key, Value]]
    ) -> Mapping[Key, Value]:
        """What another caller has begun is waited for, but an urgent one never waits for others."""
        if (tensors := self.peek(key)) is not None:
            return tensors
        own = (key, self._is_urgent())
        awaited = {own, (key, True)}
        if awaited & self._computing:
            self._wait_until(lambda: self._computing.isdisjoint(awaited))
            if (tensors := self.peek(key)) is not None:
                return tensors
        self._computing.add(own)
        try:
            tensors = compute()
        finally:
            self._computing.discard(own)
        self._keep(key, tensors)
        return tensors

    def _keep(self, key: Hashable, tensors: Mapping[Any, Any]) -> None:
        size, urgent = _size(tensors), self._is_urgent()
        if size > self._budget or self.peek(key) is not None:
            return
        with self._lock:
            while self.used + size > self._budget:
                if self._urgent.currsize > _URGENT_SHARE * self._budget and not urgent:
                    self._urgent.popitem()
                elif self._usual or urgent:
                    (self._usual or self._urgent).popitem()
                else:
                    return
            (self._urgent if urgent else self._usual)[key] = tensors
