"""The values of a traced pass."""

from gptwalk.model.analysis import heads, predictions
from gptwalk.model.analysis.arithmetic import explain
from gptwalk.model.analysis.chain import explain_gradient
from gptwalk.model.base.errors import check_index
from gptwalk.model.library.summaries import weights_of
from gptwalk.model.text.pieces import piece, pieces
from gptwalk.model.text.tokenizer import Tokenizer
from gptwalk.model.text.words import WordTokenizer
from gptwalk.model.tracing import windows
from gptwalk.model.tracing.tracer import Trace
from gptwalk.server.hosting.registry import Served
from gptwalk.server.schemas import tracing as schemas
from gptwalk.server.schemas.outline import outline, timeline
from gptwalk.server.schemas.tensors import TensorReply, check_size
from gptwalk.server.web import limits

CANDIDATES = 8
_OFFERED_WORDS = 24


def _offered_words(tokenizer: Tokenizer) -> list[str]:
    words = tokenizer.words if isinstance(tokenizer, WordTokenizer) else []
    return words if len(words) <= _OFFERED_WORDS else []


def _one_row(trace: Trace, row: int) -> slice:
    check_index("row", row, len(trace.forward.window))
    return slice(row, row + 1)


def outlined(ask: schemas.TraceAsk, served: Served) -> schemas.TraceReply:
    """Run one round of `generate`, and describe its tokens, code, steps and prediction."""
    trace = ask.trace(served.tracer)
    model = trace.forward.model
    return schemas.TraceReply(
        model=ask.model,
        device=model.device.type,
        parameters=model.parameter_count,
        weights=weights_of(model.card, unless_last=True),
        config=model.network.config,
        by_character=model.tokenizer.unit == "characters",
        words=_offered_words(model.tokenizer),
        text=model.decode(trace.ids),
        tokens=pieces(model.tokenizer, trace.ids),
        cropped=len(trace.ids) - len(trace.forward.window),
        **vars(outline(trace.program)),
        timeline=timeline(trace.forward),
        lens=predictions.lens(trace.forward),
        draw=predictions.describe_draw(trace),
    )


def tensor(ask: schemas.TensorAsk, served: Served) -> TensorReply:
    """A window of one step's value."""
    trace = ask.trace(served.tracer)
    height, width = trace.size(ask.step, ask.layer, ask.head)
    rows, cols = windows.span(ask.rows, height, "rows"), windows.span(ask.cols, width, "cols")
    size = rows.stop - rows.start, cols.stop - cols.start
    stride = windows.stride_to_fit(size, ask.fit or size)
    check_size(*size, limits.TENSOR_VALUES if stride == (1, 1) else limits.POOLED_VALUES)
    values = trace.tensor(ask.step, ask.layer, ask.head, rows, cols, ask.gradient)
    if stride == (1, 1):
        return TensorReply(values)
    values, where = windows.shrink(values, stride)
    check_size(len(values), values.shape[1], limits.TENSOR_VALUES)
    return TensorReply(values, where=where, stride=stride)


def cell(ask: schemas.CellAsk, served: Served) -> schemas.CellReply:
    """One number with the operands that made it, or its gradient with the chain rule."""
    trace, place = ask.trace(served.tracer), (ask.step, ask.layer, ask.head, ask.row, ask.col)
    found, chain = (
        explain_gradient(trace, *place) if ask.gradient else (explain(trace, *place), None)
    )
    is_token = trace.program.steps[ask.step].step.axis == "vocabulary"
    return schemas.CellReply(
        **vars(found),
        shape=trace.shape(trace.program.point(ask.step, ask.layer)),
        token=piece(trace.forward.model.tokenizer, found.col) if is_token else None,
        chain=chain,
    )


def predicted(ask: schemas.PredictionsAsk, served: Served) -> schemas.PredictionsReply:
    """The best candidates after `row`, the predictions at `rows`, and the prompt's loss."""
    trace = ask.trace(served.tracer)
    forward = trace.forward
    logits = forward.logits(_one_row(trace, ask.row))[0]
    rows = windows.span(ask.rows, len(forward.window), "rows")
    positions, loss = predictions.by_position(forward, rows)
    best = predictions.best_guesses(forward, logits, CANDIDATES)
    return schemas.PredictionsReply(candidates=best, positions=positions, loss=loss)


def thumbnails(ask: schemas.HeadsAsk, served: Served) -> TensorReply:
    """The attention of every head of one layer, shrunk to at most `size` × `size`."""
    trace = ask.trace(served.tracer)
    trace.program.at("attention weights", ask.layer)
    return TensorReply(heads.thumbnails(trace.forward, ask.layer, ask.size, ask.skip_first))


def attended(ask: schemas.AttendedAsk, served: Served) -> TensorReply:
    """One position's attention, averaged over every head of every layer."""
    trace = ask.trace(served.tracer)
    trace.program.at("attention weights", 0)
    rows = _one_row(trace, ask.row)
    return TensorReply(heads.mean_attention(trace.forward)[rows])
