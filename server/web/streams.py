"""Responses that are sent as they are made."""

import asyncio
import contextlib
import json
import logging
from collections.abc import AsyncIterable, AsyncIterator, Callable, Sequence

from fastapi.responses import StreamingResponse
from pydantic import BaseModel
from starlette.types import Message, Receive, Scope, Send

from gptwalk.model.base.errors import UserError
from gptwalk.server.web import limits
from gptwalk.server.web.errors import GenerationError, error_body

_log = logging.getLogger("uvicorn.error")
_LINE = "{}\n"


def reported(error: Exception) -> UserError:
    """`error` as a client should see it. One that is not the client's doing is logged."""
    if isinstance(error, UserError):
        return error
    _log.error("Generation failed", exc_info=error)
    return GenerationError(f"Generation failed: {error}. The server's log has the details.")


class LiveResponse(StreamingResponse):
    """A stream that ends with an error record if it fails, and calls `close` however it ends."""

    def __init__(
        self, records: AsyncIterator[str], frame: str, media_type: str, close: Callable[[], None]
    ) -> None:
        """`records` are framed already. `frame` is their format, for the error's."""

        async def guarded() -> AsyncIterator[str]:
            try:
                async for record in records:
                    yield record
            except Exception as error:
                yield frame.format(json.dumps(error_body(reported(error))))

        headers = {"Cache-Control": "no-cache", "X-Accel-Buffering": "no"}  # for proxies
        super().__init__(guarded(), headers=headers, media_type=media_type)
        self._close = close

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_unless_stalled(message: Message) -> None:
            # What a client never reads would otherwise be kept for as long as it stays connected.
            async with asyncio.timeout(limits.STALLED_SECONDS):
                await send(message)

        async def stream() -> None:
            with contextlib.suppress(TimeoutError):
                await self.stream_response(send_unless_stalled)

        # Listening notices a hang-up even while nothing is being sent, as during a long prompt.
        tasks = [
            asyncio.ensure_future(stream()),
            asyncio.ensure_future(self.listen_for_disconnect(receive)),
        ]
        try:
            await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        finally:
            self._close()
            for task in tasks:
                task.cancel()


def json_lines(
    batches: AsyncIterable[Sequence[BaseModel]], close: Callable[[], None] = lambda: None
) -> LiveResponse:
    records = (
        "".join(_LINE.format(each.model_dump_json()) for each in batch) async for batch in batches
    )
    return LiveResponse(records, _LINE, "application/x-ndjson", close)
