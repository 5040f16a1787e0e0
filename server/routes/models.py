"""The model picker's endpoints, and the health check."""

import asyncio
from collections.abc import AsyncIterator
from typing import Literal

from fastapi import APIRouter, Response
from fastapi.responses import StreamingResponse
from pydantic import Field

from gptwalk.model.base.errors import UserError
from gptwalk.model.library.catalog import Entry, base_of
from gptwalk.model.library.summaries import summary
from gptwalk.model.text.chat import Message
from gptwalk.model.text.turns import Turn, turns_in
from gptwalk.server.hosting.examples import Example, examples_for
from gptwalk.server.hosting.registry import Loading, Registry
from gptwalk.server.routes.dependencies import Models
from gptwalk.server.schemas.base import Ask, Reply, Text
from gptwalk.server.web import limits
from gptwalk.server.web.callers import refuse_audience
from gptwalk.server.web.errors import error_body, error_response

router = APIRouter(tags=["models"])
_REPORT_EVERY = 0.2  # seconds


class ModelView(Reply):
    name: str
    source: str
    status: Literal["ready", "loading", "on_disk", "remote"]
    download_mb: int | None
    description: str
    architecture: str | None  # these are None where only loading would tell
    parameters: int | None
    context: int | None
    loss: float | None  # on the validation text
    weights: str  # the step of its training that they are from, if that is known


class ModelsReply(Reply):
    default: str
    models: list[ModelView]


class LoadAsk(Ask, frozen=True):
    model: str


class LoadEvent(Reply):
    status: Literal["loading", "ready", "failed"]
    downloaded: int = 0
    total: int = 0
    error: object = None
    examples: list[Example] = []
    notes: list[str] = []
    chat: bool = False  # whether the model has a chat template


class EarlierTurn(Ask, frozen=True):
    role: Literal["system", "user", "assistant"]
    content: Text


class ChatPromptAsk(Ask, frozen=True):
    model: str
    question: Text
    earlier: list[EarlierTurn] = Field([], max_length=limits.MESSAGES, fail_fast=True)


class ChatPromptReply(Reply):
    prompt: str


class TurnsAsk(Ask, frozen=True):
    model: str
    prompt: Text


class TurnsReply(Reply):
    turns: list[Turn]
    base: str | None  # the model that this one was tuned from, if the server knows it


@router.get("/healthz")
async def healthz(models: Models) -> Response:
    """200 once the models named at start are ready, and 503 until then."""
    if waiting := [name for name in models.at_start if not models.is_ready(name)]:
        return error_response(UserError(f"Loading {', '.join(waiting)}.", code="loading"), 503)
    return Response('{"status":"ok"}', media_type="application/json")


@router.get("/api/models")
def list_models(models: Models) -> ModelsReply:
    views = [model_view(models, entry) for entry in models.entries().values()]
    return ModelsReply(default=models.default, models=views)


@router.post("/api/models/load")
async def load_model(ask: LoadAsk, models: Models) -> StreamingResponse:
    """Load a model, downloading it if need be, with progress as one line of JSON at a time."""
    if not models.is_on_disk(models.entry(ask.model)):
        refuse_audience("download a model")
    lines = (f"{event.model_dump_json()}\n" async for event in _watch(models.load(ask.model)))
    return StreamingResponse(lines, media_type="application/x-ndjson")


@router.post("/api/chat_prompt")
async def chat_prompt(ask: ChatPromptAsk, models: Models) -> ChatPromptReply:
    """The text that /v1/chat/completions continues when `question` follows `earlier`."""
    model = (await models.get(ask.model)).model
    messages = [Message(each.role, each.content) for each in ask.earlier]
    prompt = await asyncio.to_thread(model.chat_prompt, [*messages, Message("user", ask.question)])
    return ChatPromptReply(prompt=prompt.text)


@router.post("/api/turns")
async def turns(ask: TurnsAsk, models: Models) -> TurnsReply:
    """The turns of a prompt that the model's chat template wrote. Any other prompt has none."""
    model, base = (await models.get(ask.model)).model, base_of(ask.model)
    found: list[Turn] = []
    if template := model.chat_template:
        found = await asyncio.to_thread(turns_in, ask.prompt, template, model.tokenizer)
    return TurnsReply(turns=found, base=base if base in models.entries() else None)


async def _watch(loading: Loading) -> AsyncIterator[LoadEvent]:
    while not loading.result.done():
        done, total = loading.downloaded
        yield LoadEvent(status="loading", downloaded=done, total=total)
        await asyncio.sleep(_REPORT_EVERY if total else _REPORT_EVERY / 10)
    if (error := loading.result.exception()) is None:
        model = loading.result.result().model
        chat = model.chat_template is not None
        examples = await asyncio.to_thread(examples_for, model)  # it may import transformers
        yield LoadEvent(status="ready", examples=examples, notes=model.notes, chat=chat)
    else:
        known = error if isinstance(error, UserError) else UserError(f"Loading failed: {error}")
        yield LoadEvent(status="failed", error=error_body(known)["error"])


def model_view(models: Registry, entry: Entry) -> ModelView:
    status: Literal["ready", "loading", "on_disk", "remote"]
    loaded = None
    if loading := models.loading(entry.name):
        if loading.result.done() and not loading.failed:
            loaded = loading.result.result().model
        status = "ready" if loaded else "loading"
    else:
        status = "on_disk" if models.is_on_disk(entry) else "remote"
    return ModelView(
        name=entry.name,
        source=entry.source,
        status=status,
        download_mb=entry.download_mb,
        **vars(summary(entry, loaded)),
    )
