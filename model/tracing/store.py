"""Tensors worth remembering, within a budget of bytes. Anything here can be computed again."""

import threading
from collections.abc import Callable, Hashable, Mapping
from typing import Any, TypeVar

from cachetools import LRUCache
from torch import Tensor

DEFAULT_BYTES = 480 * 2**20
_ENTRY_BYTES = 2**16  # charged on top for each entry, whose key holds a whole window of ids
Key = TypeVar("Key")


def _size(tensors: Mapping[Any, Tensor]) -> int:
    return _ENTRY_BYTES + sum(tensor.nbytes for tensor in tensors.values())


class Store:
    def __init__(self, budget: int = DEFAULT_BYTES) -> None:
        self._cache: LRUCache[Hashable, Mapping[Any, Tensor]] = LRUCache(budget, _size)
        self._lock = threading.Lock()

    @property
    def used(self) -> int:
        return int(self._cache.currsize)

    def forget(self, owner: object) -> None:
        """Drop the entries whose keys start with `owner`, which they would keep alive."""
        with self._lock:
            for key in [key for key in self._cache if isinstance(key, tuple) and key[0] is owner]:
                del self._cache[key]

    def peek(self, key: Hashable) -> Mapping[Any, Tensor] | None:
        with self._lock:
            return self._cache.get(key)

    def take(self, key: Hashable) -> Mapping[Any, Tensor] | None:
        with self._lock:
            return self._cache.pop(key, None)

    def get(
        self, key: Hashable, compute: Callable[[], Mapping[Key, Tensor]]
    ) -> Mapping[Key, Tensor]:
        tensors = self.peek(key)
        if tensors is None:
            tensors = compute()
            if _size(tensors) <= self._cache.maxsize:
                with self._lock:
                    self._cache[key] = tensors
        return tensors
