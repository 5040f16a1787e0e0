"""What an export is to hold."""

from typing import Annotated

from pydantic import Field

from gptwalk.server.schemas.base import Ask
from gptwalk.server.schemas.tracing import TraceAsk
from gptwalk.server.web import limits


class Wanted(Ask, frozen=True):
    trace: TraceAsk
    head: int = 0
    row: Annotated[int, Field(ge=0)] | None = None  # the selected token; None: the last
    optional: bool = False  # left out if it does not fit


class ExportAsk(Ask, frozen=True):
    passes: Annotated[list[Wanted], Field(max_length=limits.SCENES)]
    start: str  # the fragment of the link at which it opens
