"""Noticing that one of a script's files has been saved."""

import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

_LOOK_EVERY = 0.05  # seconds


class Saves:
    def __init__(self, script: str) -> None:
        self._script, self._stamps, self._lock = script, _stamps([script]), threading.Lock()

    def watch_too(self, files: Iterable[str]) -> None:
        with self._lock:
            self._stamps = _stamps(files) | self._stamps

    def until(self, is_closed: Callable[[], bool]) -> Iterator[None]:
        """Yields after each save."""
        before = self._stamps
        while not is_closed():
            time.sleep(_LOOK_EVERY)
            with self._lock:
                now = _stamps(self._stamps)
                # An editor may take a moment over it, or remove the file before writing it anew.
                is_saved = now == before and now != self._stamps and now[self._script]
                self._stamps, before = now if is_saved else self._stamps, now
            if is_saved:
                yield


def _stamps(files: Iterable[str]) -> dict[str, tuple[int, int] | None]:
    found: dict[str, tuple[int, int] | None] = dict.fromkeys(files)
    for file in found:
        with suppress(OSError):
            facts = Path(file).stat()
            found[file] = facts.st_mtime_ns, facts.st_size
    return found
