"""/api: what edits do, and what lies behind a prediction."""

from collections.abc import AsyncIterator
from itertools import chain

from fastapi import APIRouter, Request, Response

from gptwalk.model.analysis import lens
from gptwalk.model.analysis.attribution import attribute
from gptwalk.model.analysis.effect import effect
from gptwalk.model.analysis.kinds import head_scores
from gptwalk.model.analysis.patching import Patching
from gptwalk.model.text.pieces import pieces
from gptwalk.model.tracing import windows
from gptwalk.model.tracing.tracer import Trace
from gptwalk.server import limits
from gptwalk.server.examples import example_showing
from gptwalk.server.hangups import unless_hung_up
from gptwalk.server.registry import Models
from gptwalk.server.routes.tracing import answer
from gptwalk.server.schemas import why as schemas
from gptwalk.server.schemas.base import Reply
from gptwalk.server.schemas.tracing import TraceAsk
from gptwalk.server.streams import json_lines
from gptwalk.server.tensors import check_size

router = APIRouter(prefix="/api", tags=["why"])


@router.post("/effect", response_model=schemas.EffectReply)
async def edits_effect(ask: TraceAsk, models: Models, request: Request) -> Response:
    """The prediction and the prompt's loss, without the edits and with them."""

    def reply(trace: Trace) -> Response:
        return schemas.EffectReply(effect=effect(trace.forward)).response()

    return await answer(ask, models, request, reply)


@router.post("/lens", response_model=schemas.LensReply)
async def logit_lens(ask: schemas.LensAsk, models: Models, request: Request) -> Response:
    """The best guess at each stage and each of `rows`, and two tokens' rise at `row`."""

    def reply(trace: Trace) -> Response:
        ask.check(trace)
        forward = trace.forward
        rows = windows.span(ask.rows, len(forward.window), "rows")
        check_size(rows.stop - rows.start, trace.program.layers + 1, limits.LENS_CELLS)
        return schemas.LensReply(
            best=lens.best_by_stage(forward, rows),
            token=lens.rise(forward, ask.row, ask.token),
            rival=None if ask.rival is None else lens.rise(forward, ask.row, ask.rival),
        ).response()

    return await answer(ask, models, request, reply)


@router.post("/attribution", response_model=schemas.AttributionReply)
async def attribution(ask: schemas.RowAsk, models: Models, request: Request) -> Response:
    """What the embeddings, each head and each MLP add to a logit, or to its lead over a rival."""

    def reply(trace: Trace) -> Response:
        ask.check(trace)
        found = attribute(trace.forward, ask.row, ask.token, ask.rival)
        return schemas.AttributionReply(attribution=found).response()

    return await answer(ask, models, request, reply)


@router.post("/patching")
async def patching(ask: schemas.PatchingAsk, models: Models, request: Request) -> Response:
    """Lines of JSON: the two prompts' scores, then every patch. Hanging up stops the work."""
    served = await models.get(ask.model)

    def begin() -> tuple[Patching, schemas.PatchingBegan]:
        trace, source = ask.trace(served.tracer), served.model.encode(ask.source)
        ask.check(trace)
        found = Patching(trace.forward, source, ask.token, ask.rival)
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


@router.post("/kinds", response_model=schemas.KindsReply)
async def kinds(ask: schemas.KindsAsk, models: Models, request: Request) -> Response:
    """Every head's score as each kind of head, measured on this model."""
    served = await models.get(ask.model)
    scores = await unless_hung_up(request, served.worker.run(lambda: head_scores(served.tracer)))
    views = {
        kind: schemas.KindView(scores=each.tolist(), example=example_showing(kind, served.model))
        for kind, each in scores.items()
    }
    return schemas.KindsReply(kinds=views).response()
