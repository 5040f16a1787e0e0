"""/api/figure: the small experiments that the tour shows."""

from functools import cache
from typing import Annotated

from fastapi import APIRouter, Request, Response
from pydantic import Field

from gptwalk.model.figures.figure import Bench, Panel, Slider
from gptwalk.model.figures.index import compute
from gptwalk.model.tracing.source import Source
from gptwalk.model.tracing.tracer import Trace
from gptwalk.server.outline import ListingView, source_view
from gptwalk.server.registry import Models
from gptwalk.server.routes.tracing import answer
from gptwalk.server.schemas.base import Reply
from gptwalk.server.schemas.tracing import TraceAsk

router = APIRouter(prefix="/api", tags=["figures"])
_source = cache(Source)


class FigureAsk(TraceAsk, frozen=True):
    figure: str
    layer: int = 0
    head: int = 0
    numbers: Annotated[list[float], Field(max_length=16)] = []  # the sliders' places


class FigureReply(Reply):
    headline: str
    sentence: str
    listings: list[ListingView]
    lines: list[tuple[str, int]]  # (listing, line) of each that can be lit
    panels: list[Panel]
    sliders: list[Slider]
    facts: dict[str, float]


@router.post("/figure", response_model=FigureReply)
async def figure(ask: FigureAsk, models: Models, request: Request) -> Response:
    def reply(trace: Trace) -> Response:
        bench = Bench(trace.forward, ask.layer, ask.head, ask.numbers)
        found = compute(ask.figure, bench)
        code = [(_source(function), name) for function, name in found.code]
        return FigureReply(
            headline=found.headline,
            sentence=found.sentence,
            listings=[source_view(source) for source, _ in code],
            lines=[
                (
                    source.name,
                    max(each.line for each in source.assignments if each.variable == name),
                )
                for source, name in code
            ],
            panels=found.panels,
            sliders=bench.sliders,
            facts=found.facts,
        ).response()

    return await answer(ask, models, request, reply)
