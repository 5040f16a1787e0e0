"""The lessons on tokens, meaning and the KV cache."""

from typing import Annotated, Any

from pydantic import Field

from gptwalk.model.lessons.lesson import Desk, source_of
from gptwalk.model.lessons.lessons import give
from gptwalk.server.hosting.registry import Served
from gptwalk.server.schemas.base import Reply, Text
from gptwalk.server.schemas.listings import ListingView, listing_view
from gptwalk.server.schemas.tracing import TraceAsk
from gptwalk.server.web import limits


class LessonAsk(TraceAsk, frozen=True):
    picked: None = None
    lesson: str
    layer: int = 0
    head: int = 0
    row: int | None = None
    token: int | None = None
    numbers: Annotated[list[float], Field(max_length=limits.LESSON_INPUTS)] = []
    words: Annotated[list[Text], Field(max_length=limits.LESSON_INPUTS)] = []


class LessonReply(Reply):
    listings: list[ListingView]
    lines: dict[str, tuple[str, int]]  # the listing and line that first assign each name
    found: Any  # each lesson has a dataclass of its own


def lesson(ask: LessonAsk, served: Served) -> LessonReply:
    """The code that one lesson ran, and the values that came out of it."""
    desk = Desk(
        served.tracer,
        edits=[each.edit() for each in ask.edits],
        settings=ask.settings(),
        pause=served.worker.pause,
        **ask.model_dump(
            include={"prompt", "generated", "layer", "head", "row", "token", "numbers", "words"}
        ),
    )
    given = give(ask.lesson, desk)
    sources = [source_of(function) for function in given.code]
    assigned = [(a.variable, (each.name, a.line)) for each in sources for a in each.assignments]
    return LessonReply(
        listings=[listing_view(each) for each in sources],
        lines=dict(reversed(assigned)),
        found=given.found,
    )
