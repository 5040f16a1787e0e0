"""The parts from which the page puts together a figure or a static site."""

import asyncio
from functools import partial
from typing import Annotated, Literal

from fastapi import APIRouter, Request, Response
from fastapi.responses import HTMLResponse
from pydantic import Field
from pydantic_core import to_json

from gptwalk.model.tracing.listing import HookPoint
from gptwalk.server.export.bundle import Bundle
from gptwalk.server.export.document import document
from gptwalk.server.export.passes import add_pass, add_points
from gptwalk.server.routes.dependencies import Models
from gptwalk.server.schemas.base import Ask
from gptwalk.server.schemas.export import Wanted
from gptwalk.server.web.hangups import unless_hung_up

router = APIRouter(prefix="/api/export", tags=["export"])


class ShellAsk(Ask, frozen=True):
    start: str
    view: Literal["walk", "heads", "why", "figure"] | None = None  # the only one, for a figure


class DataAsk(Wanted, frozen=True):
    points: Annotated[list[tuple[str, int | None]], Field(max_length=64)] | None = None  # None: all


@router.post("/shell", response_class=HTMLResponse)
async def shell(ask: ShellAsk) -> HTMLResponse:
    """The page as one file, with no data in it."""
    return HTMLResponse(await asyncio.to_thread(document, None, ask.start, ask.view))


@router.post("/data")
async def data(ask: DataAsk, models: Models, request: Request) -> Response:
    """One pass as an export holds it, or only some of its steps."""
    served, bundle = await models.get(ask.trace.model), Bundle()
    if ask.points is None:
        work = partial(add_pass, bundle, ask, served)
    else:
        work = partial(add_points, bundle, ask, served, [HookPoint(*each) for each in ask.points])
    await unless_hung_up(request, served.worker.run(work))
    return Response(to_json(vars(bundle), inf_nan_mode="strings"), media_type="application/json")
