"""/api/export: the page and its data as one file."""

import asyncio
from functools import partial

from fastapi import APIRouter, Request
from fastapi.responses import HTMLResponse

from gptwalk.server.export.bundle import Bundle
from gptwalk.server.export.document import document
from gptwalk.server.export.passes import add_pass
from gptwalk.server.routes.dependencies import Models
from gptwalk.server.schemas.export import ExportAsk
from gptwalk.server.web.hangups import unless_hung_up

router = APIRouter(prefix="/api", tags=["export"])


@router.post("/export", response_class=HTMLResponse)
async def export(ask: ExportAsk, models: Models, request: Request) -> HTMLResponse:
    bundle = Bundle()
    for wanted in ask.passes:
        served = await models.get(wanted.trace.model)
        await unless_hung_up(request, served.worker.run(partial(add_pass, bundle, wanted, served)))
    return HTMLResponse(await asyncio.to_thread(document, bundle, ask.start))
