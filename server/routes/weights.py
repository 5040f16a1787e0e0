"""/api: a model's learned weights, which no prompt changes."""

from fastapi import APIRouter, Response
from torch import Tensor

from gptwalk.model.analysis.parameters import nearest_rows, parameters_of
from gptwalk.model.errors import UserError, check_index
from gptwalk.model.text.pieces import piece
from gptwalk.model.tracing.program import Program
from gptwalk.model.tracing.windows import stride_to_fit
from gptwalk.server import limits
from gptwalk.server.registry import Models
from gptwalk.server.schemas.tracing import Neighbour, NeighboursAsk, NeighboursReply, WeightsAsk
from gptwalk.server.tensors import TENSOR_ROUTE, check_size, tensor_response

router = APIRouter(prefix="/api", tags=["weights"])
_NEIGHBOURS = 8


def _matrix(program: Program, step: str, layer: int | None, head: int | None) -> Tensor:
    weight = parameters_of(program, program.site(step, layer, head), head).weight
    return weight if weight.ndim == 2 else weight[None]


@router.post("/weights", **TENSOR_ROUTE)
async def weights(ask: WeightsAsk, models: Models) -> Response:
    """An even sample of a step's weights, or of their rows `ids`, that fits `fit`."""
    served = await models.get(ask.model)

    def reply() -> Response:
        matrix = _matrix(served.tracer.program, ask.step, ask.layer, ask.head)
        if ask.ids:
            for index in ask.ids:
                check_index("ids", index, len(matrix))
            matrix = matrix[ask.ids]
        stride = stride_to_fit(matrix.shape, ask.fit)
        sample = matrix[:: stride[0], :: stride[1]]
        check_size(len(sample), sample.shape[1], limits.TENSOR_VALUES)
        return tensor_response(sample, stride=stride, shape=tuple(matrix.shape))

    return await served.worker.run(reply)


@router.post("/neighbours", response_model=NeighboursReply)
async def neighbours(ask: NeighboursAsk, models: Models) -> Response:
    """The rows of a table most like row `id`. For `tokenize`, the ids next to it."""
    served = await models.get(ask.model)
    program, tokenizer = served.tracer.program, served.model.tokenizer

    def reply() -> Response:
        kind = program.find(ask.step, None, None).step.kind
        found: list[tuple[int, float]] | list[tuple[int, None]]
        if kind == "tokenize":
            check_index("id", ask.id, tokenizer.size)
            first = max(0, min(ask.id - _NEIGHBOURS // 2, tokenizer.size - _NEIGHBOURS - 1))
            found = [(index, None) for index in range(tokenizer.size)[first:][: _NEIGHBOURS + 1]]
        elif kind == "lookup":
            table = _matrix(program, ask.step, None, None)
            check_index("id", ask.id, len(table))
            found = nearest_rows(table, ask.id, _NEIGHBOURS)
        else:
            raise UserError(f"{ask.step} does not look anything up in a table.", param="step")
        named = kind == "tokenize" or program.inputs[program.site(ask.step)]
        listed = [
            Neighbour(id=index, text=piece(tokenizer, index).text if named else None, cosine=cosine)
            for index, cosine in found
        ]
        return NeighboursReply(neighbours=listed).response()

    return await served.worker.run(reply)
