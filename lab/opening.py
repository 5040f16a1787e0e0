"""The data of the picture at which a notebook's figure opens, and of the steps around it."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any, get_type_hints

from gptwalk.model.base.errors import UserError
from gptwalk.model.tracing.listing import HookPoint
from gptwalk.model.tracing.tracer import Trace
from gptwalk.server.answers.index import ANSWERS
from gptwalk.server.export import needs
from gptwalk.server.export.bundle import Bundle
from gptwalk.server.export.passes import add_points
from gptwalk.server.export.values import add_point, is_kept
from gptwalk.server.hosting.registry import Served
from gptwalk.server.schemas.export import Wanted
from gptwalk.server.schemas.tracing import SamplingAsk, TraceAsk

_VALUES = 80_000  # about 400 KB in the file


def add_opening(bundle: Bundle, state: Mapping[str, Any], served: Served) -> None:
    """`state` has a link's keys."""
    named = {key: state[key] for key in TraceAsk.model_fields if key in state}
    if not isinstance(ids := state["generated"], list):
        named["generated"] = [int(each) for each in str(ids).split(".") if each]
    wanted = Wanted(trace=TraceAsk(**named), head=state.get("head", 0), row=state.get("row"))
    trace, of_heads = wanted.trace.trace(served.tracer), state.get("view") == "heads"
    last = len(trace.forward.window) - 1
    row = last if wanted.row is None else min(wanted.row, last)
    weights = (
        p.step for p in trace.forward.points if trace.program.role(p.step) == "attention weights"
    )
    step = next(weights, "") if of_heads else state.get("step", "")
    near = _nearest(trace, step, state.get("layer", 0))
    add_points(bundle, wanted, served, [])
    stored = {f"{p.step} {p.layer}": add_point(bundle, trace, p, (wanted.head, row)) for p in near}
    bundle.passes[-1]["points"] = stored
    about = wanted.trace.model_dump(mode="json")
    for path, fields in _requests(trace, near, row, of_heads):
        schema = get_type_hints(ANSWERS[path])["ask"]
        # As the page asks: the sampler's settings go only with the trace.
        unsaid = () if path == "trace" else SamplingAsk.model_fields
        ask = {k: v for k, v in about.items() if k in schema.model_fields and k not in unsaid}
        with suppress(UserError):  # a model may lack the part
            reply = ANSWERS[path](schema(**ask, **fields), served).body()
            bundle.replies.append((f"api/{path}", ask | fields, bundle.add(reply)))


def _nearest(trace: Trace, step: str, layer: int) -> list[HookPoint]:
    """The step, what it reads, and then its neighbours in running order while they fit."""
    length = len(trace.forward.window)
    points = list(trace.forward.points)
    named = (n for n, p in enumerate(points) if p.step == step and p.layer in (layer, None))
    if (at := next(named, None)) is None:  # the Map, or a step of the sampler
        return []
    read = trace.program.inputs.get(points[at], ())
    order = sorted(enumerate(points), key=lambda e: (e[0] != at, e[1] not in read, abs(e[0] - at)))
    kept: list[HookPoint] = []
    counted = trace.program.forward_steps
    for _, point in order:
        # Of a large vocabulary's logits, an export holds only the leaders.
        held = {p for p in (*kept, point) if p.step in counted and is_kept(trace, p.step)}
        if trace.program.values_in(held, length) > _VALUES:
            break
        kept.append(point)
    return kept


def _requests(
    trace: Trace, near: list[HookPoint], row: int, of_heads: bool
) -> Iterator[tuple[str, needs.Fields]]:
    yield from (("trace", {}), ("predictions", {"row": row}))
    if of_heads:
        yield "kinds", {}
    steps, layers = {point.step for point in near}, {point.layer for point in near}
    for path, fields in needs.declared(trace):
        if path == "heads":
            is_near = (of_heads or fields["layer"] in layers) and not fields["skip_first"]
        elif "layer" in fields:
            is_near = HookPoint(fields["step"], fields["layer"]) in near
        else:
            is_near = "step" not in fields or fields["step"] in steps
        if "ids" in fields:
            is_near = is_near and fields["ids"] == needs.candidates(trace, row)
        if is_near and fields.get("row", row) == row:
            yield path, fields
