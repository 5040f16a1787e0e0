"""The small experiments that the tour shows."""

from typing import Annotated

from pydantic import Field

from gptwalk.model.lessons.figure import Bench, Panel, Slider
from gptwalk.model.lessons.figures import compute
from gptwalk.model.lessons.lesson import source_of
from gptwalk.server.hosting.registry import Served
from gptwalk.server.schemas.base import Reply
from gptwalk.server.schemas.listings import ListingView, listing_view
from gptwalk.server.schemas.tracing import TraceAsk
from gptwalk.server.web import limits


class FigureAsk(TraceAsk, frozen=True):
    figure: str
    layer: int = 0
    head: int = 0
    numbers: Annotated[
        list[float], Field(max_length=limits.LESSON_INPUTS)
    ] = []  # the sliders' places


class FigureReply(Reply):
    headline: str
    sentence: str
    listings: list[ListingView]
    lines: list[tuple[str, int]]  # (listing, line) of each that can be lit
    panels: list[Panel]
    sliders: list[Slider]
    facts: dict[str, float]


def figure(ask: FigureAsk, served: Served) -> FigureReply:
    trace = ask.trace(served.tracer)
    bench = Bench(trace.forward, ask.layer, ask.head, ask.numbers)
    found = compute(ask.figure, bench)
    code = [(source_of(function), name) for function, name in found.code]
    return FigureReply(
        headline=found.headline,
        sentence=found.sentence,
        listings=[listing_view(source) for source, _ in code],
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
    )
