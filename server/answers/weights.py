"""A model's learned weights, which no prompt changes."""

from torch import Tensor

from gptwalk.model.analysis.parameters import nearest_rows, parameters_of
from gptwalk.model.base.errors import UserError, check_index
from gptwalk.model.text.pieces import piece
from gptwalk.model.tracing.program import Program
from gptwalk.model.tracing.windows import stride_to_fit
from gptwalk.server.hosting.registry import Served
from gptwalk.server.schemas.tensors import TensorReply, check_size
from gptwalk.server.schemas.tracing import Neighbour, NeighboursAsk, NeighboursReply, WeightsAsk
from gptwalk.server.web import limits

_NEIGHBOURS = 8


def _matrix(program: Program, step: str, layer: int | None, head: int | None) -> Tensor:
    weight = parameters_of(program, program.point(step, layer, head), head).weight
    return weight if weight.ndim == 2 else weight[None]


def weights(ask: WeightsAsk, served: Served) -> TensorReply:
    """An even sample of a step's weights, or of their rows `ids`, that fits `fit`."""
    matrix = _matrix(served.tracer.program, ask.step, ask.layer, ask.head)
    if ask.ids:
        for index in ask.ids:
            check_index("ids", index, len(matrix))
        matrix = matrix[ask.ids]
    stride = stride_to_fit(matrix.shape, ask.fit)
    sample = matrix[:: stride[0], :: stride[1]]
    check_size(len(sample), sample.shape[1], limits.TENSOR_VALUES)
    return TensorReply(sample, stride=stride, shape=tuple(matrix.shape))


def neighbours(ask: NeighboursAsk, served: Served) -> NeighboursReply:
    """The rows of a table most like row `id`. For `tokenize`, the ids next to it."""
    program, tokenizer = served.tracer.program, served.model.tokenizer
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
    named = kind == "tokenize" or program.inputs[program.point(ask.step)]
    listed = [
        Neighbour(id=index, text=piece(tokenizer, index).text if named else None, cosine=cosine)
        for index, cosine in found
    ]
    return NeighboursReply(neighbours=listed)
