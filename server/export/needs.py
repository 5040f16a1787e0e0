"""The requests that the pictures declare in needs.json, for every head and token of a pass."""

from collections.abc import Callable, Iterator
from typing import Any

from gptwalk.model.analysis.predictions import best_guesses
from gptwalk.model.tracing.listing import HookPoint
from gptwalk.model.tracing.tracer import Trace
from gptwalk.server.answers.tracing import CANDIDATES
from gptwalk.server.web.assets import NEEDS

Fields = dict[str, Any]


def declared(trace: Trace) -> Iterator[tuple[str, Fields]]:
    """Each request's path under /api, and its fields beyond those that name the pass."""
    for point in trace.forward.points:
        step = trace.program.steps[point.step].step
        for need, how in NEEDS.get(f"{step.kind} {step.axis}", NEEDS.get(step.kind, {})).items():
            yield from ((need, fields) for fields in _OF_A_STEP[need](trace, point, how))
    rows = range(len(trace.forward.window))
    for need, how in NEEDS["every token"].items():
        points = [p for p in trace.program.inputs if trace.program.role(p.step) in how["roles"]]
        places = [point._asdict() for point in points] if how["roles"] else [{}]
        yield from ((need, {**place, "row": row}) for place in places for row in rows)
    for layer in range(trace.program.layers):
        for skip in (False, True):
            yield "heads", {"layer": layer, "skip_first": skip, **NEEDS["heads"]["thumbnails"]}


def candidates(trace: Trace, row: int) -> list[int]:
    logits = trace.forward.logits(slice(row, row + 1))[0]
    return [guess.token.id for guess in best_guesses(trace.forward, logits, CANDIDATES)]


def _weights(trace: Trace, point: HookPoint, how: Fields) -> list[Fields]:
    fields = {**point._asdict(), "fit": how["fit"]}
    if how.get("rows") == "candidates":
        return [fields | {"ids": candidates(trace, n)} for n in range(len(trace.forward.window))]
    return [fields]


def _operations(trace: Trace, point: HookPoint, how: Fields) -> list[Fields]:
    has_heads = trace.program.steps[point.step].step.has_heads
    heads = range(trace.program.heads) if has_heads else [None]
    return [{**point._asdict(), "head": head} for head in heads]


def _neighbours(trace: Trace, point: HookPoint, how: Fields) -> list[Fields]:
    by_position = trace.program.role(point.step) == "position embedding"
    ids = range(len(trace.forward.window)) if by_position else dict.fromkeys(trace.forward.window)
    return [{"step": point.step, "id": each} for each in ids]


_OF_A_STEP: dict[str, Callable[[Trace, HookPoint, Fields], list[Fields]]] = {
    "weights": _weights,
    "operation": _operations,
    "neighbours": _neighbours,
}
