"""Any one operation of a model whose code is not ours."""

from gptwalk.model.analysis.operations import Operation, describe
from gptwalk.model.base.errors import UserError
from gptwalk.model.tracing.recorded_pass import RecordedPass
from gptwalk.server.hosting.registry import Served
from gptwalk.server.schemas.base import Reply
from gptwalk.server.schemas.tracing import StepAsk


class OperationReply(Reply):
    operation: Operation


def operation(ask: StepAsk, served: Served) -> OperationReply:
    """A corner of each operand and of the result and, for a reshape, where each token went."""
    forward = ask.trace(served.tracer).forward
    point = forward.program.point(ask.step, ask.layer, ask.head)
    if not isinstance(forward, RecordedPass) or point not in forward.program.spots:
        raise UserError(f"{ask.step} is a line of gptwalk's own code. Use /api/cell.", param="step")
    values = forward.operation(point, ask.head or 0)
    return OperationReply(operation=describe(forward.program.network.sources, *values))
