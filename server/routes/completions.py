"""/v1: completions, chat and the list of models, as OpenAI's clients expect them."""

import asyncio
import time
from collections.abc import AsyncIterator, Sequence
from typing import Literal

from fastapi import APIRouter, Request, Response

from gptwalk.model.engine.completion import Completion
from gptwalk.model.engine.requests import Chunk, joined
from gptwalk.server.feeds import Feed
from gptwalk.server.hangups import unless_hung_up
from gptwalk.server.registry import Models, Served
from gptwalk.server.schemas.base import Reply
from gptwalk.server.schemas.chat import ChatAsk
from gptwalk.server.schemas.completions import CompletionAsk
from gptwalk.server.schemas.generation import GenerationAsk, Usage
from gptwalk.server.streams import LiveResponse

router = APIRouter(prefix="/v1", tags=["OpenAI"])
_EVENT = "data: {}\n\n"
_STARTED = int(time.time())


class ModelCard(Reply):
    id: str
    object: Literal["model"] = "model"
    created: int = _STARTED
    owned_by: str = "gptwalk"


class ModelList(Reply):
    object: Literal["list"] = "list"
    data: list[ModelCard]


@router.get("/models")
def list_models(models: Models) -> ModelList:
    """The models that can answer without a download."""
    entries = models.entries().values()
    usable = [each for each in entries if models.loading(each.name) or models.is_on_disk(each)]
    return ModelList(data=[ModelCard(id=each.name) for each in usable])


@router.get("/models/{name:path}")
def get_model(name: str, models: Models) -> ModelCard:
    models.check_usable(name)
    return ModelCard(id=name)


@router.post("/completions")
async def completions(ask: CompletionAsk, models: Models, request: Request) -> Response:
    return await _Answer(ask, await models.get(ask.model)).respond(request)


@router.post("/chat/completions")
async def chat(ask: ChatAsk, models: Models, request: Request) -> Response:
    return await _Answer(ask, await models.get(ask.model)).respond(request)


class _Answer:
    def __init__(self, ask: GenerationAsk, served: Served) -> None:
        self._ask, self._served, self._envelope = ask, served, ask.envelope()
        self._prompt_tokens = 0

    async def respond(self, request: Request) -> Response:
        completions = await asyncio.to_thread(self._prepare)
        feed = Feed(self._served.worker, self._served.engine, completions, live=self._ask.stream)
        if self._ask.stream:
            return LiveResponse(self._events(feed), _EVENT, "text/event-stream", feed.close)
        try:
            chunks = await unless_hung_up(request, feed.all())
        finally:
            feed.close()
        return Response(await asyncio.to_thread(self._whole, chunks), media_type="application/json")

    def _prepare(self) -> list[Completion]:
        originals = self._ask.originals(self._served.model)
        self._prompt_tokens = sum(len(each.prompt) for each in originals)
        return self._served.engine.prepare(self._ask.choices(originals))

    def _whole(self, chunks: Sequence[Chunk]) -> str:
        choices = joined(chunks)
        return self._json(choices, written=sum(each.written for each in choices))

    async def _events(self, feed: Feed) -> AsyncIterator[str]:
        written = 0
        async for chunks in feed:
            written += sum(chunk.written for chunk in chunks if chunk.finish)
            yield "".join(_EVENT.format(self._json([chunk])) for chunk in chunks)
        if self._ask.stream_options.include_usage:
            yield _EVENT.format(self._json([], written))
        yield _EVENT.format("[DONE]")

    def _json(self, chunks: Sequence[Chunk], written: int | None = None) -> str:
        """With `written`, the reply carries the usage."""
        reply, read = self._envelope.model_copy(), self._prompt_tokens
        reply.choices = [self._ask.choice(chunk, self._served.model.tokenizer) for chunk in chunks]
        if written is not None:
            total = read + written
            reply.usage = Usage(prompt_tokens=read, completion_tokens=written, total_tokens=total)
        return reply.model_dump_json()
