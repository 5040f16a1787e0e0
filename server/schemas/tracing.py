"""Requests about a traced pass. Each names the pass in full, so the server keeps no state."""

from typing import Annotated, Literal

from pydantic import Field, PositiveInt, StrictInt

from gptwalk.model.analysis.arithmetic import Operands
from gptwalk.model.analysis.chain import Reader
from gptwalk.model.analysis.predictions import Draw, Guess, Position
from gptwalk.model.parts.config import Config, RecordedConfig
from gptwalk.model.parts.settings import Settings
from gptwalk.model.text.pieces import Piece
from gptwalk.model.tracing.edits import Edit, Op
from gptwalk.model.tracing.tracer import DEFAULT_SETTINGS, Trace, Tracer
from gptwalk.server.schemas.base import Ask, Ids, Reply, Text
from gptwalk.server.schemas.listings import ListingView
from gptwalk.server.schemas.outline import HookPointView, PlaceView, StepView
from gptwalk.server.web import limits

Bounds = tuple[StrictInt, StrictInt]  # [start, stop)
Fit = tuple[PositiveInt, PositiveInt]  # the most rows and columns wanted


class EditAsk(Ask, frozen=True):
    op: Op
    step: str
    layer: int | None = None
    head: int | None = None
    row: int | None = None
    col: int | None = None
    value: float | Literal["Infinity", "-Infinity"] | None = None
    source: Text | Ids | None = None

    def edit(self) -> Edit:
        value = None if self.value is None else float(self.value)
        return Edit(**self.model_dump(exclude={"value"}), value=value)


class SamplingAsk(Ask, frozen=True):
    temperature: float = DEFAULT_SETTINGS.temperature
    top_k: int = DEFAULT_SETTINGS.top_k
    top_p: float = DEFAULT_SETTINGS.top_p
    seed: int = DEFAULT_SETTINGS.seed
    picked: StrictInt | None = None  # an id that takes the place of the one drawn

    def settings(self) -> Settings:
        return Settings(self.temperature, self.top_k, self.top_p, self.seed)


class TraceAsk(SamplingAsk, frozen=True):
    model: str
    prompt: Text | Ids
    generated: Annotated[Ids, Field(max_length=limits.GENERATED_IDS)] = []
    edits: Annotated[list[EditAsk], Field(max_length=limits.EDITS)] = []

    def trace(self, tracer: Tracer) -> Trace:
        edits = [edit.edit() for edit in self.edits]
        return tracer.trace(self.prompt, edits, self.settings(), self.generated, self.picked)


class StepAsk(TraceAsk, frozen=True):
    step: str
    layer: int | None = None
    head: int | None = None


class TensorAsk(StepAsk, frozen=True):
    rows: Bounds | None = None
    cols: Bounds | None = None
    fit: Fit | None = None
    gradient: bool = False  # of the window's mean loss, in place of the value


class CellAsk(StepAsk, frozen=True):
    row: int
    col: int | None = None
    gradient: bool = False


class PredictionsAsk(TraceAsk, frozen=True):
    row: int
    rows: Bounds | None = None


class HeadsAsk(TraceAsk, frozen=True):
    layer: int
    size: int = Field(default=48, ge=1, le=limits.THUMBNAIL_SIZE)
    skip_first: bool = False


class AttendedAsk(TraceAsk, frozen=True):
    row: int


class WeightsAsk(Ask, frozen=True):
    model: str
    step: str
    layer: int | None = None
    head: int | None = None
    ids: Annotated[list[StrictInt], Field(min_length=1, max_length=256)] | None = None
    fit: Fit = (128, 128)


class NeighboursAsk(Ask, frozen=True):
    model: str
    step: str
    id: int


class TraceReply(Reply):
    model: str
    device: str
    parameters: int
    weights: str  # the step that they are from, unless it was the last of their training
    config: Config | RecordedConfig
    by_character: bool  # whether each token is one character
    words: list[str]  # the whole vocabulary, if it is a few words
    text: str
    tokens: list[Piece]
    cropped: int  # how many leading tokens fall outside the context
    listings: list[ListingView]
    steps: list[StepView]
    elsewhere: dict[str, PlaceView]
    timeline: list[HookPointView]
    lens: list[Guess]
    draw: Draw


class CellReply(Reply):
    row: int
    col: int
    value: float
    operands: Operands
    edited: bool
    shape: tuple[int, ...]
    token: Piece | None  # the token that the column stands for, in the vocabulary
    chain: list[Reader] | None = Field(default=None, exclude_if=lambda chain: chain is None)


class PredictionsReply(Reply):
    candidates: list[Guess]
    positions: list[Position]
    loss: float | None


class Neighbour(Reply):
    id: int
    text: str | None  # None in the table of positions
    cosine: float | None  # None in the vocabulary itself, where neighbours are the adjacent ids


class NeighboursReply(Reply):
    neighbours: list[Neighbour]
