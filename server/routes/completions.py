"""/v1: completions, chat, responses and the list of models, as OpenAI's clients expect them."""

import asyncio
import time
from typing import Literal

from fastapi import APIRouter, Request, Response

from gptwalk.model.engine.completion import Completion
from gptwalk.model.engine.requests import joined
from gptwalk.server.hosting.feeds import Feed
from gptwalk.server.hosting.registry import Served
from gptwalk.server.routes.dependencies import Models
from gptwalk.server.schemas.base import Reply
from gptwalk.server.schemas.chat import ChatAsk
from gptwalk.server.schemas.completions import CompletionAsk
from gptwalk.server.schemas.generation import EVENT, GenerationAsk, Wording
from gptwalk.server.schemas.responses import ResponseAsk
from gptwalk.server.web.hangups import unless_hung_up
from gptwalk.server.web.streams import LiveResponse

router = APIRouter(prefix="/v1", tags=["OpenAI"])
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
    return await _answer(ask, await models.get(ask.model), request)


@router.post("/chat/completions")
async def chat(ask: ChatAsk, models: Models, request: Request) -> Response:
    return await _answer(ask, await models.get(ask.model), request)


@router.post("/responses")
async def responses(ask: ResponseAsk, models: Models, request: Request) -> Response:
    return await _answer(ask, await models.get(ask.model), request)


async def _answer(ask: GenerationAsk, served: Served, request: Request) -> Response:
    def prepare() -> tuple[list[Completion], Wording]:
        originals = ask.originals(served.model)
        wording = ask.wording(served.model.tokenizer, sum(len(each.prompt) for each in originals))
        return served.engine.prepare(ask.choices(originals)), wording

    completions, wording = await asyncio.to_thread(prepare)
    feed = Feed(served.worker, served.engine, completions, live=ask.stream)
    if ask.stream:
        return LiveResponse(wording.events(feed), EVENT, "text/event-stream", feed.close)
    try:
        chunks = await unless_hung_up(request, feed.all())
    finally:
        feed.close()
    body = await asyncio.to_thread(lambda: wording.whole(joined(chunks)))
    return Response(body, media_type="application/json")
