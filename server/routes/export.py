"""/api/export: the page and its data as one file."""

import asyncio
from contextlib import suppress
from typing import Annotated

from fastapi import APIRouter, Request
from fastapi.responses import HTMLResponse
from pydantic import Field

from gptwalk.server import limits
from gptwalk.server.examples import Example, examples_for
from gptwalk.server.export.bundle import Bundle
from gptwalk.server.export.document import document
from gptwalk.server.export.passes import TooLargeToExportError, add_pass
from gptwalk.server.registry import Models
from gptwalk.server.schemas.base import Ask
from gptwalk.server.schemas.tracing import TraceAsk

router = APIRouter(prefix="/api", tags=["export"])


class Wanted(Ask, frozen=True):
    trace: TraceAsk
    head: int = 0
    row: Annotated[int, Field(ge=0)] | None = None  # the selected token; None: the last
    optional: bool = False  # left out if it does not fit


class ExportAsk(Ask, frozen=True):
    passes: Annotated[list[Wanted], Field(max_length=limits.SCENES)]
    start: str  # the fragment of the link at which it opens


@router.post("/export", response_class=HTMLResponse)
async def export(ask: ExportAsk, models: Models, request: Request) -> HTMLResponse:
    bundle = Bundle()
    for wanted in ask.passes:
        name, prompt = wanted.trace.model, wanted.trace.prompt
        examples = examples_for((await models.get(name)).model)
        if not wanted.optional and isinstance(prompt, str):  # the others would be dead ends
            examples = [e for e in examples if e.prompt == prompt] or [Example("Exported", prompt)]
        bundle.models.setdefault(name, [vars(each) for each in examples])
        with suppress(*[TooLargeToExportError] * wanted.optional):
            await add_pass(bundle, wanted.trace, wanted.head, wanted.row, models, request)
    return HTMLResponse(await asyncio.to_thread(document, bundle, ask.start))
