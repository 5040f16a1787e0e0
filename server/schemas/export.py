"""What an export is to hold."""

from typing import Annotated, Literal

from pydantic import Base64Bytes, Field

from gptwalk.server.schemas.base import Ask, Reply, Text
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


type _Side = Annotated[int, Field(ge=16, le=1920, multiple_of=2)]


class FilmAsk(Ask, frozen=True):
    """A video or a deck of slides, whose frames will follow."""

    format: Literal["mp4", "gif", "pdf", "pptx"]
    width: _Side
    height: _Side
    title: Text = ""
    # What is known of its length, so that one that is too long is refused before it is drawn.
    clicks: Annotated[int, Field(ge=0)] = 0
    seconds: Annotated[float, Field(ge=0)] = 0


class FilmStarted(Reply):
    id: str
    rate: int  # frames a second; 0 for slides


class Caption(Ask, frozen=True):
    text: Text
    box: tuple[float, float, float, float]  # x, y, width and height, as shares of the frame's


class Frame(Ask, frozen=True):
    image: Base64Bytes  # a PNG or a JPEG
    count: Annotated[int, Field(ge=1)] = 1  # of a video's frames that it fills
    title: Text = ""
    notes: Text = ""
    captions: Annotated[list[Caption], Field(max_length=100)] = []


class FinishAsk(Ask, frozen=True):
    id: str


class FramesAsk(FinishAsk, frozen=True):
    frames: Annotated[list[Frame], Field(max_length=100)]
