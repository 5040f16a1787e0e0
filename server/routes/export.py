"""/api/export: the page and its data as one file, and frames as a video or as slides."""

import asyncio
import secrets
from collections.abc import AsyncIterator
from functools import partial

from fastapi import APIRouter, Request, Response
from fastapi.responses import HTMLResponse

from gptwalk.model.base.errors import NotFoundError
from gptwalk.server.export.bundle import Bundle
from gptwalk.server.export.document import document
from gptwalk.server.export.films import Film
from gptwalk.server.export.passes import add_pass
from gptwalk.server.routes.dependencies import Models
from gptwalk.server.schemas.export import ExportAsk, FilmAsk, FilmStarted, FinishAsk, FramesAsk
from gptwalk.server.web import limits
from gptwalk.server.web.errors import BusyError
from gptwalk.server.web.hangups import unless_hung_up
from gptwalk.server.web.streams import json_lines

router = APIRouter(prefix="/api", tags=["export"])
_films: dict[str, Film] = {}
_HEARTBEAT = 10  # seconds, so that a proxy leaves the stream open


@router.post("/export", response_class=HTMLResponse)
async def export(ask: ExportAsk, models: Models, request: Request) -> HTMLResponse:
    bundle = Bundle()
    for wanted in ask.passes:
        served = await models.get(wanted.trace.model)
        await unless_hung_up(request, served.worker.run(partial(add_pass, bundle, wanted, served)))
    return HTMLResponse(await asyncio.to_thread(document, bundle, ask.start))


# Left out of the schema, since a client generated from it would wait for the reply to end.
@router.post("/export/start", include_in_schema=False)
async def start(ask: FilmAsk) -> Response:
    """The unfinished file is kept for as long as this stream is read, and no longer."""
    film, name = await asyncio.to_thread(Film, ask), secrets.token_urlsafe(12)
    if len(_films) >= limits.FILMS:
        raise BusyError
    _films[name] = film

    async def beats() -> AsyncIterator[list[FilmStarted]]:
        while film.is_open:
            yield [FilmStarted(id=name, rate=film.rate)]
            await asyncio.sleep(_HEARTBEAT)

    def close() -> None:
        film.is_open = False
        _films.pop(name, None)

    return json_lines(beats(), close)


@router.post("/export/frames", status_code=204)
async def frames(ask: FramesAsk) -> None:
    await asyncio.to_thread(_film(ask.id).add, ask.frames)


@router.post("/export/finish", response_class=Response)
async def finish(ask: FinishAsk) -> Response:
    film = _film(ask.id)
    data = await asyncio.to_thread(film.finish)
    _films.pop(ask.id, None)
    return Response(data, media_type=film.media_type)


def _film(name: str) -> Film:
    if name not in _films:
        raise NotFoundError("This export has ended. Start it again.", code="export_ended")
    return _films[name]
