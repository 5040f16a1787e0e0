"""/api/patching: results are streamed, since there are hundreds."""

from collections.abc import AsyncIterator
from itertools import chain

from fastapi import APIRouter, Request, Response

from gptwalk.model.analysis.patching import Patching, patching_of
from gptwalk.model.text.pieces import pieces
from gptwalk.server.routes.dependencies import Models
from gptwalk.server.schemas import why as schemas
from gptwalk.server.schemas.base import Reply
from gptwalk.server.web.hangups import unless_hung_up
from gptwalk.server.web.streams import json_lines

router = APIRouter(prefix="/api", tags=["why"])


@router.post("/patching")
async def patching(ask: schemas.PatchingAsk, models: Models, request: Request) -> Response:
    """Lines of JSON: the two prompts' scores, then every patch. Hanging up stops the work."""
    served = await models.get(ask.model)

    def begin() -> tuple[Patching, schemas.PatchingBegan]:
        trace, source = ask.trace(served.tracer), served.model.encode(ask.source)
        ask.check(trace)
        found = patching_of(trace.forward, source, ask.token, ask.rival)
        return found, schemas.PatchingBegan(
            source=pieces(served.model.tokenizer, source),
            own=found.own,
            other=found.other,
            total=trace.program.layers * (trace.program.heads + len(source)),
        )

    found, began = await unless_hung_up(request, served.worker.run(begin))
    batches = chain(found.heads(), found.positions())

    async def lines() -> AsyncIterator[list[Reply]]:
        yield [began]
        # A job for each batch, so that other requests get their turns in between.
        while (batch := await served.worker.run(lambda: next(batches, None))) is not None:
            yield [schemas.PatchingLine(patched=batch)]

    return json_lines(lines())
