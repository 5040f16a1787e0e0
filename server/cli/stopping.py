"""Ctrl-C: open completions end with an error at once, and no model is left running."""

import socket

import uvicorn

from gptwalk.server.hosting.registry import Registry


class StoppableServer(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, registry: Registry) -> None:
        super().__init__(config)
        self._registry = registry

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        # The app's own shutdown event comes too late: only after its responses have ended.
        await self._registry.stop()
        await super().shutdown(sockets)
