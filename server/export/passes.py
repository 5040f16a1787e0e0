"""Gathering a pass for an export: its tensors, and the answers that the page will ask for."""

from collections.abc import Iterator
from contextlib import suppress
from typing import get_type_hints

from gptwalk.model.analysis.predictions import describe_draw
from gptwalk.model.base.errors import UserError
from gptwalk.model.tracing.listing import HookPoint
from gptwalk.model.tracing.program import Program
from gptwalk.model.tracing.tables import LOGITS
from gptwalk.model.tracing.tracer import Trace
from gptwalk.server.answers.index import ANSWERS
from gptwalk.server.export import needs
from gptwalk.server.export.bundle import Bundle
from gptwalk.server.export.needs import Fields
from gptwalk.server.export.values import add_point
from gptwalk.server.hosting.examples import Example, examples_for
from gptwalk.server.hosting.registry import Served
from gptwalk.server.schemas.export import Wanted
from gptwalk.server.schemas.tracing import SamplingAsk, TraceAsk
from gptwalk.server.web import limits

_BYTES_A_VALUE = 4.8  # in the file: four, compressed a little, then written as text
_FIGURE_BYTES = 60_000  # of tensors, in a figure for a web page


class TooLargeToExportError(UserError):
    pass


def check_size(program: Program, length: int, used: int) -> None:
    def size(tokens: int) -> float:
        return used + program.values_in_blocks(tokens) * _BYTES_A_VALUE

    if size(length) > limits.EXPORT_BYTES:
        fitting = max((n for n in range(length) if size(n) <= limits.EXPORT_BYTES), default=0)
        raise TooLargeToExportError(
            f"A pass of {length:,} tokens would take about {size(length) / 1e6:,.0f} MB, and an "
            f"export may be {limits.EXPORT_BYTES / 1e6:.0f} MB. Cut the prompt to {fitting:,} "
            "tokens, or use a smaller model.",
            code="export_too_large",
            param="prompt",
        )


def add_pass(bundle: Bundle, wanted: Wanted, served: Served) -> None:
    ask, program = wanted.trace, served.tracer.program
    _add_model(bundle, wanted, served)
    length = min(len(served.model.encode(ask.prompt)) + len(ask.generated), served.model.context)
    with suppress(*[TooLargeToExportError] * wanted.optional):
        check_size(program, length, bundle.size)
        selected = length - 1 if wanted.row is None else min(wanted.row, length - 1)
        trace = ask.trace(served.tracer)
        points = {}
        for point in trace.forward.points:
            served.worker.pause()
            stored = add_point(bundle, trace, point, (wanted.head, selected))
            points[f"{point.step} {point.layer}"] = stored
        bundle.passes.append({"ask": ask.model_dump(mode="json"), "points": points})
        for path, fields in [*_always(trace, selected), *needs.declared(trace)]:
            served.worker.pause()
            _keep(bundle, served, ask, path, fields)
        with suppress(UserError):  # a model without heads
            _keep(bundle, served, ask, "kinds", {})


def add_points(bundle: Bundle, wanted: Wanted, served: Served, points: list[HookPoint]) -> None:
    """As many of the `points` as a small figure has room for, each with the values it reads."""
    _add_model(bundle, wanted, served)
    trace, program = wanted.trace.trace(served.tracer), served.tracer.program
    length = len(trace.forward.window)
    selected = (
        min(wanted.head, max(0, program.heads - 1)),
        length - 1 if wanted.row is None else min(wanted.row, length - 1),
    )
    kept: set[HookPoint] = set()
    for point in (each for each in points if each.step in program.forward_steps):
        more = {*kept, point, *program.inputs[program.point(*point)]} - {LOGITS}
        more = {each for each in more if each.step in program.forward_steps}
        values = length * sum(program.columns(each.step, length) for each in more)
        if point != LOGITS and values * _BYTES_A_VALUE < _FIGURE_BYTES:
            kept = more
    stored = {
        f"{p.step} {p.layer}": add_point(bundle, trace, p, selected, one_head=True)
        for p in sorted(kept, key=str)
    }
    bundle.passes.append({"ask": wanted.trace.model_dump(mode="json"), "points": stored})


def _add_model(bundle: Bundle, wanted: Wanted, served: Served) -> None:
    ask, examples = wanted.trace, examples_for(served.model)
    if not wanted.optional and isinstance(ask.prompt, str):  # the others would be dead ends
        own = [each for each in examples if each.prompt == ask.prompt]
        examples = own or [Example("Exported", ask.prompt)]
    bundle.models.setdefault(ask.model, [vars(each) for each in examples])
    bundle.chatty += [ask.model] if served.model.chat_template else []


def _always(trace: Trace, selected: int) -> Iterator[tuple[str, Fields]]:
    """What any picture may ask of a pass, beyond its tensors."""
    yield "trace", {}
    for row in range(len(trace.forward.window)):
        yield "predictions", {"row": row}
    # The vocabulary has too many cells to keep, so only those of the leading tokens are.
    for token in needs.candidates(trace, selected):
        yield "cell", {"step": LOGITS.step, "row": selected, "col": token}
    leaders = [each.token.id for each in describe_draw(trace).candidates]
    for step in trace.around:
        if trace.program.steps[step].step.axis == "vocabulary":
            yield from (("cell", {"step": step, "row": 0, "col": token}) for token in leaders)


def _keep(bundle: Bundle, served: Served, about: TraceAsk, path: str, fields: Fields) -> None:
    """As the page asks: with the sampler's settings only where they bear on the answer."""
    schema = get_type_hints(ANSWERS[path])["ask"]
    sampled = path == "trace" or (path == "cell" and fields["step"] != LOGITS.step)
    named = about.model_dump(exclude=set(() if sampled else SamplingAsk.model_fields))
    ask = schema(**{key: named[key] for key in named if key in schema.model_fields}, **fields)
    part = bundle.add(ANSWERS[path](ask, served).body())
    bundle.replies.append((f"api/{path}", ask.model_dump(mode="json", exclude_unset=True), part))
