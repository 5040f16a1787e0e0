"""Requests about why a pass predicts what it does."""

from gptwalk.model.analysis.attribution import Attribution
from gptwalk.model.analysis.effect import Effect
from gptwalk.model.analysis.kinds import Kind
from gptwalk.model.analysis.lens import Standing
from gptwalk.model.analysis.patching import Patched
from gptwalk.model.analysis.predictions import Guess
from gptwalk.model.base.errors import UserError, check_index
from gptwalk.model.text.pieces import Piece
from gptwalk.model.tracing.tracer import Trace
from gptwalk.server.schemas.base import Ask, Ids, Reply, Text
from gptwalk.server.schemas.tracing import Bounds, TraceAsk


class WhyAsk(TraceAsk, frozen=True):
    token: int
    rival: int | None = None

    def check(self, trace: Trace) -> None:
        if not trace.program.layers:
            raise UserError("This model has no blocks: one row of a table is its whole reason.")
        for name, token in (("token", self.token), ("rival", self.rival)):
            check_index(name, token, trace.forward.model.tokenizer.size)


class RowAsk(WhyAsk, frozen=True):
    row: int

    def check(self, trace: Trace) -> None:
        super().check(trace)
        check_index("row", self.row, len(trace.forward.window))


class LensAsk(RowAsk, frozen=True):
    rows: Bounds | None = None


class PatchingAsk(WhyAsk, frozen=True):
    source: Text | Ids


class KindsAsk(Ask, frozen=True):
    model: str


class EffectReply(Reply):
    effect: Effect


class LensReply(Reply):
    best: list[list[Guess]]  # by stage, then by position
    token: list[Standing]  # by stage
    rival: list[Standing] | None


class AttributionReply(Reply):
    attribution: Attribution


class PatchingBegan(Reply):
    source: list[Piece]
    own: float
    other: float
    total: int  # places to be patched


class PatchingLine(Reply):
    patched: list[Patched]


class KindView(Reply):
    scores: list[list[float]]  # by layer, then by head
    example: str | None


class KindsReply(Reply):
    kinds: dict[Kind, KindView]
