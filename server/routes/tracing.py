"""/api: the values of a traced pass."""

from collections.abc import Callable

from fastapi import APIRouter, Request, Response

from gptwalk.model.analysis import heads, predictions
from gptwalk.model.analysis.arithmetic import explain
from gptwalk.model.errors import check_index
from gptwalk.model.summaries import weights_of
from gptwalk.model.text.pieces import piece, pieces
from gptwalk.model.tracing import windows
from gptwalk.model.tracing.tracer import Trace
from gptwalk.server import limits
from gptwalk.server.hangups import unless_hung_up
from gptwalk.server.outline import outline
from gptwalk.server.registry import Models
from gptwalk.server.schemas import tracing as schemas
from gptwalk.server.tensors import TENSOR_ROUTE, check_size, tensor_response

router = APIRouter(prefix="/api", tags=["tracing"])
CANDIDATES = 8


async def answer(
    ask: schemas.TraceAsk, models: Models, request: Request, reply: Callable[[Trace], Response]
) -> Response:
    served = await models.get(ask.model)
    return await unless_hung_up(request, served.worker.run(lambda: reply(ask.trace(served.tracer))))


def _one_row(trace: Trace, row: int) -> slice:
    check_index("row", row, len(trace.forward.window))
    return slice(row, row + 1)


@router.post("/trace", response_model=schemas.TraceReply)
async def trace(ask: schemas.TraceAsk, models: Models, request: Request) -> Response:
    """Run one round of `generate`, and describe its tokens, code, steps and prediction."""

    def reply(trace: Trace) -> Response:
        model = trace.forward.model
        return schemas.TraceReply(
            model=ask.model,
            device=model.device.type,
            parameters=model.parameter_count,
            weights=weights_of(model.card, unless_last=True),
            config=model.network.config,
            text=model.decode(trace.ids),
            tokens=pieces(model.tokenizer, trace.ids),
            cropped=len(trace.ids) - len(trace.forward.window),
            **vars(outline(trace.program)),
            lens=predictions.lens(trace.forward),
            draw=predictions.describe_draw(trace),
        ).response()

    return await answer(ask, models, request, reply)


@router.post("/tensor", **TENSOR_ROUTE)
async def tensor(ask: schemas.TensorAsk, models: Models, request: Request) -> Response:
    """A window of one step's value."""

    def reply(trace: Trace) -> Response:
        height, width = trace.size(ask.step, ask.layer, ask.head)
        rows, cols = windows.span(ask.rows, height, "rows"), windows.span(ask.cols, width, "cols")
        size = rows.stop - rows.start, cols.stop - cols.start
        stride = windows.stride_to_fit(size, ask.fit or size)
        check_size(*size, limits.TENSOR_VALUES if stride == (1, 1) else limits.POOLED_VALUES)
        values = trace.tensor(ask.step, ask.layer, ask.head, rows, cols)
        if stride == (1, 1):
            return tensor_response(values)
        values, where = windows.shrink(values, stride)
        check_size(len(values), values.shape[1], limits.TENSOR_VALUES)
        return tensor_response(values, where=where, stride=stride)

    return await answer(ask, models, request, reply)


@router.post("/cell", response_model=schemas.CellReply)
async def cell(ask: schemas.CellAsk, models: Models, request: Request) -> Response:
    """One number, with the operands that made it."""

    def reply(trace: Trace) -> Response:
        found = explain(trace, ask.step, ask.layer, ask.head, ask.row, ask.col)
        is_token = trace.program.steps[ask.step].step.axis == "vocabulary"
        return schemas.CellReply(
            **vars(found),
            shape=trace.shape(trace.program.site(ask.step, ask.layer)),
            token=piece(trace.forward.model.tokenizer, found.col) if is_token else None,
        ).response()

    return await answer(ask, models, request, reply)


@router.post("/predictions", response_model=schemas.PredictionsReply)
async def predicted(ask: schemas.PredictionsAsk, models: Models, request: Request) -> Response:
    """The best candidates after `row`, the predictions at `rows`, and the prompt's loss."""

    def reply(trace: Trace) -> Response:
        forward = trace.forward
        logits = forward.logits(_one_row(trace, ask.row))[0]
        rows = windows.span(ask.rows, len(forward.window), "rows")
        positions, loss = predictions.by_position(forward, rows)
        best = predictions.best_guesses(forward, logits, CANDIDATES)
        return schemas.PredictionsReply(candidates=best, positions=positions, loss=loss).response()

    return await answer(ask, models, request, reply)


@router.post("/heads", **TENSOR_ROUTE)
async def thumbnails(ask: schemas.HeadsAsk, models: Models, request: Request) -> Response:
    """The attention of every head of one layer, shrunk to at most `size` × `size`."""

    def reply(trace: Trace) -> Response:
        trace.program.site("attn.weights", ask.layer)
        return tensor_response(heads.thumbnails(trace.forward, ask.layer, ask.size, ask.skip_first))

    return await answer(ask, models, request, reply)


@router.post("/attended", **TENSOR_ROUTE)
async def attended(ask: schemas.AttendedAsk, models: Models, request: Request) -> Response:
    """One position's attention, averaged over every head of every layer."""

    def reply(trace: Trace) -> Response:
        trace.program.site("attn.weights", 0)
        rows = _one_row(trace, ask.row)
        return tensor_response(heads.mean_attention(trace.forward)[rows])

    return await answer(ask, models, request, reply)
