"""The page's server inside this process, around the model that is already in memory."""

import asyncio
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from functools import cache, cached_property
from typing import Any

import uvicorn
from fastapi import FastAPI
from starlette.types import Message

from gptwalk.server.app import create_app
from gptwalk.server.hosting.own import Own
from gptwalk.server.hosting.registry import Registry
from gptwalk.server.web.options import ServerOptions
from gptwalk.server.web.sockets import listen

_HOST = "127.0.0.1"


@cache
def _loop() -> asyncio.AbstractEventLoop:
    """A loop of our own, since the kernel's stands still while a cell runs."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="gptwalk", daemon=True).start()
    return loop


def begin[T](work: Coroutine[Any, Any, T]) -> Future[T]:
    return asyncio.run_coroutine_threadsafe(work, _loop())


class Host:
    def __init__(self, own: Own, device: str) -> None:
        self.registry = Registry([own.entry], device, own=own)

    @cached_property
    def url(self) -> str:
        """Only this opens a port."""
        listeners = listen(_HOST, 0)
        options = ServerOptions(_HOST, listeners[0].getsockname()[1], framed=True)
        config = uvicorn.Config(create_app(self.registry, options), log_config=None)
        begin(uvicorn.Server(config).serve(listeners))
        return options.own_url

    @cached_property
    def _app(self) -> FastAPI:
        return create_app(self.registry, ServerOptions(_HOST, 0))

    async def ask(self, address: str, body: bytes | None, take: Callable[[Message], None]) -> None:
        """One request, with no socket. `take` gets the reply in parts. Cancelling hangs up."""
        path, _, query = address.partition("?")
        unread = [{"type": "http.request", "body": body or b""}]

        async def receive() -> Message:
            return unread.pop() if unread else await asyncio.Future[Message]()

        async def send(message: Message) -> None:
            take(message)

        scope = {
            "type": "http",
            "method": "GET" if body is None else "POST",
            "path": f"/{path}",
            "query_string": query.encode(),
            "headers": [(b"host", _HOST.encode()), (b"content-type", b"application/json")],
        }
        await self._app(scope, receive, send)
