"""/api/write: tokens for the page's Write view, each with the alternatives that it beat."""

import asyncio
from collections.abc import AsyncIterable, AsyncIterator

from fastapi import APIRouter, Request, Response

from gptwalk.model.base.errors import UserError
from gptwalk.model.engine import requests
from gptwalk.model.engine.completion import Completion
from gptwalk.model.engine.requests import Chunk
from gptwalk.model.tracing.growing import last_logits
from gptwalk.server.hosting.feeds import Feed
from gptwalk.server.hosting.registry import Served
from gptwalk.server.routes.dependencies import Models
from gptwalk.server.schemas.writing import DoneLine, WriteAsk, WrittenLine
from gptwalk.server.web.hangups import unless_hung_up
from gptwalk.server.web.streams import json_lines

router = APIRouter(prefix="/api", tags=["writing"])
_ALTERNATIVES = 8
_REPLAYED_AT_ONCE = 128


@router.post("/write")
async def write(ask: WriteAsk, models: Models, request: Request) -> Response:
    """One line of JSON a token. The recorded ones come first, then those /api/trace draws."""
    served = await models.get(ask.model)
    completion = await asyncio.to_thread(_completion, ask, served)
    source: AsyncIterable[list[Chunk]]
    if ask.edits:
        traced = _Traced(ask, served, completion)
        # The first token comes before the response, so that a bad edit is an ordinary 400.
        source, close = traced.after(await unless_hung_up(request, traced.next())), lambda: None
    else:
        source = Feed(served.worker, served.exact_engine, [completion])
        close = source.close

    async def lines() -> AsyncIterator[list[WrittenLine | DoneLine]]:
        async for chunks in source:
            replies: list[WrittenLine | DoneLine] = [
                WrittenLine.of(chunk, served.model.tokenizer) for chunk in chunks
            ]
            if finish := chunks[-1].finish:
                replies.append(DoneLine(done=finish))
            yield replies

    return json_lines(lines(), close)


def _completion(ask: WriteAsk, served: Served) -> Completion:
    if not (ask.max_tokens or ask.recorded):
        raise UserError("max_tokens must be 1 or more unless recorded has ids.", param="max_tokens")
    served.model.check_ids(ask.generated, "generated")
    ids = served.model.encode(ask.prompt) + ask.generated
    request = requests.Request(
        ids, ask.max_tokens, ask.settings(), logprobs=_ALTERNATIVES, recorded=ask.recorded
    )
    completion = Completion(served.model, request)
    completion.open()
    return completion


class _Traced:
    """Edits live in the tracer's hooks, so the tracer takes the engine's place."""

    def __init__(self, ask: WriteAsk, served: Served, completion: Completion) -> None:
        self._served, self._completion = served, completion
        self._edits = [each.edit() for each in ask.edits]

    async def next(self) -> list[Chunk]:
        return await self._served.worker.run(self._trace)

    async def after(self, chunks: list[Chunk]) -> AsyncIterator[list[Chunk]]:
        yield chunks
        while not self._completion.finish:
            yield await self.next()

    def _trace(self) -> list[Chunk]:
        window, first = self._completion.window, self._completion.first_wanted
        if any(edit.reads_ahead for edit in self._edits):
            window = window[: first + 1]  # or a recorded token would be scored knowing itself
        forward = self._served.tracer.forward(window, self._edits)
        rows = slice(first, first + _REPLAYED_AT_ONCE)
        logits = last_logits(forward) if first == len(window) - 1 else forward.logits(rows)
        if not logits.isfinite().all():
            raise UserError(
                "With these edits the logits are NaN or infinite, so no token can be drawn.",
                code="not_finite",
                param="edits",
            )
        return self._completion.read(logits)
