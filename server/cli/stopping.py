"""Ctrl-C: open completions end with an error at once, and no model is left running."""

import signal
import socket
from collections.abc import Callable
from types import FrameType

import uvicorn

from gptwalk.server.hosting.registry import Registry


class StoppableServer(uvicorn.Server):
    def __init__(
        self, config: uvicorn.Config, registry: Registry, interrupt: Callable[[], bool]
    ) -> None:
        """If `interrupt` returns True, it has used the Ctrl-C, and the server goes on."""
        super().__init__(config)
        self._registry, self._interrupt = registry, interrupt

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        if not (sig == signal.SIGINT and self._interrupt()):
            super().handle_exit(sig, frame)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        # The app's own shutdown event comes too late: only after its responses have ended.
        await self._registry.stop()
        await super().shutdown(sockets)
