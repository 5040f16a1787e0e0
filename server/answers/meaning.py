"""What a pass means: what moves between tokens, and what each update does to the guess."""

from gptwalk.model.analysis import predictions
from gptwalk.model.analysis.flow import flow
from gptwalk.model.analysis.meaning import Meaning, meaning
from gptwalk.model.analysis.overview import Backflow, BlockOverview, backflow, overview
from gptwalk.model.base.errors import check_index
from gptwalk.model.tracing.forward_pass import ForwardPass
from gptwalk.server.hosting.registry import Served
from gptwalk.server.schemas.base import Reply
from gptwalk.server.schemas.tensors import TensorReply
from gptwalk.server.schemas.tracing import TraceAsk


class FlowAsk(TraceAsk, frozen=True):
    layer: int


class TokenAsk(TraceAsk, frozen=True):
    row: int

    def forward(self, served: Served) -> ForwardPass:
        forward = self.trace(served.tracer).forward
        check_index("row", self.row, len(forward.window))
        return forward


class UpdateAsk(TokenAsk, frozen=True):
    step: str
    layer: int


class MapReply(Reply):
    blocks: list[BlockOverview]


class BackflowReply(Reply):
    backflow: Backflow


class MeaningReply(Reply):
    meaning: Meaning


class TallyReply(Reply):
    tally: predictions.Tally


def sent(ask: FlowAsk, served: Served) -> TensorReply:
    """At [i, j], the length of the vector that token j sent to token i in one block."""
    trace = ask.trace(served.tracer)
    trace.program.at("attention weights", ask.layer)
    return TensorReply(flow(trace.forward, ask.layer))


def whole_map(ask: TokenAsk, served: Served) -> MapReply:
    """Every block's widest ribbons, its MLP's updates, and the running guess at `row`."""
    return MapReply(blocks=overview(ask.forward(served), ask.row))


def backward_map(ask: TokenAsk, served: Served) -> BackflowReply:
    """The length of the gradient along each lane, and the most that tokens hand back to others."""
    return BackflowReply(backflow=backflow(ask.forward(served), ask.row))


def update_in_words(ask: UpdateAsk, served: Served) -> MeaningReply:
    """The guess at `row` before and after one update, and the heads or neurons behind it."""
    update = served.tracer.program.point(ask.step, ask.layer)
    return MeaningReply(meaning=meaning(ask.forward(served), update, ask.row))


def tallied(ask: TokenAsk, served: Served) -> TallyReply:
    """A histogram of the logits at `row`, with the best tokens."""
    return TallyReply(tally=predictions.tally(ask.forward(served), ask.row))
