"""Carrying an engine's chunks from the worker's thread to an HTTP response."""

import asyncio
import contextlib
from collections import deque
from collections.abc import AsyncIterator, Sequence

from gptwalk.model.engine.completion import Completion
from gptwalk.model.engine.engine import Engine
from gptwalk.model.engine.requests import Chunk
from gptwalk.server.hosting.worker import Worker
from gptwalk.server.web import limits
from gptwalk.server.web.callers import CALLER, is_presenter, refuse_audience
from gptwalk.server.web.errors import BusyError
from gptwalk.server.web.streams import reported

_AT_ONCE = 128  # chunks: a backlog is sent in parts, so that it does not hold the event loop


class Feed:
    """One job's chunks. The worker only ever appends, so a slow reader holds nobody up."""

    def __init__(
        self, worker: Worker, engine: Engine, completions: Sequence[Completion], live: bool = True
    ) -> None:
        """Unless `live`, the event loop is left asleep until a completion ends."""
        if len(completions) > limits.AUDIENCE_CHOICES:
            refuse_audience(f"ask for more than {limits.AUDIENCE_CHOICES} choices at once")
        reserve = limits.CHOICES if is_presenter() else 0
        if engine.load + len(completions) > limits.WAITING_COMPLETIONS + reserve:
            raise BusyError
        self._loop = asyncio.get_running_loop()
        self._arrived: deque[Chunk | Exception] = deque()
        self._ready = asyncio.Event()
        self._unfinished, self._live = len(completions), live
        self.close = engine.submit(completions, self._receive, CALLER.get(), is_presenter()).cancel
        worker.drive(engine)

    async def __aiter__(self) -> AsyncIterator[list[Chunk]]:
        """What has arrived since the last time, until all is finished."""
        try:
            while self._unfinished:
                await (asyncio.sleep(0) if self._arrived else self._ready.wait())
                self._ready.clear()
                arrived = [
                    self._arrived.popleft() for _ in range(min(len(self._arrived), _AT_ONCE))
                ]
                if chunks := [each for each in arrived if isinstance(each, Chunk)]:
                    self._unfinished -= sum(chunk.finish is not None for chunk in chunks)
                    yield chunks
                if arrived and isinstance(arrived[-1], Exception):
                    raise reported(arrived[-1])
        finally:
            self.close()

    async def all(self) -> list[Chunk]:
        return [chunk async for chunks in self for chunk in chunks]

    def _receive(self, item: Chunk | Exception) -> None:
        self._arrived.append(item)
        if self._live or isinstance(item, Exception) or item.finish:
            with contextlib.suppress(RuntimeError):  # the loop closes first on Ctrl-C
                self._loop.call_soon_threadsafe(self._ready.set)
