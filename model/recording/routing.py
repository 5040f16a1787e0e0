"""Finding a mixture of experts: a matrix scores them, and the best few are picked."""

from dataclasses import dataclass

from gptwalk.model.recording.graph import Graph, read, sources_of, upstream
from gptwalk.model.recording.parts import Matrix, is_weighing, matrix_behind
from gptwalk.model.recording.tape import Value

_PICKS = ("topk", "max", "argmax")


@dataclass(frozen=True, eq=False)
class Routing:
    router: Matrix
    chosen: Value  # each token's experts, by number
    shares: Value | None  # a column for each choice or for each expert, as they are finally used


def routing_in(graph: Graph, values: list[Value]) -> Routing | None:
    """`values` are those of one block after its attention, in running order."""
    for chosen in reversed(values):  # some routers first choose among groups of experts
        is_pick = chosen.op and chosen.op.name in _PICKS and not chosen.tensor.is_floating_point()
        if not is_pick or len(chosen.axes) != 1:
            continue
        for value in upstream(sources_of(chosen), lambda each: each.live and not is_weighing(each)):
            router = matrix_behind(graph, value) if value.live and value.op else None
            if router and read(chosen, "rows").shape[1] <= len(router.weight):
                return Routing(router, chosen, _shares(router, chosen, values))
    return None


def _shares(router: Matrix, chosen: Value, values: list[Value]) -> Value | None:
    """The last value that the scores lead to before any expert's work comes in."""
    picked, found = read(chosen, "rows").long(), None
    made = {router.output}
    for value in values:
        sources = sources_of(value)
        if not (sources and made.issuperset(sources)) or value.looped:
            continue
        made.add(value)
        if value.number < chosen.number or len(value.axes) != 1 or value is chosen:
            continue
        rows = read(value, "rows")
        if rows.shape[1] == len(router.weight) and rows.count_nonzero() <= picked.numel():
            rows = rows.gather(1, picked)
        if rows.shape == picked.shape and value.tensor.is_floating_point() and (rows > 0).all():
            found = value
    return found
