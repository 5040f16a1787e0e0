"""Gathering a pass for an export. What the routes would answer is kept as they answer it."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from typing import Any

from fastapi import Request, Response

from gptwalk.model.analysis import predictions
from gptwalk.model.errors import UserError
from gptwalk.model.tracing.program import Program, Site
from gptwalk.model.tracing.tracer import Trace
from gptwalk.server import limits
from gptwalk.server.export.bundle import Bundle
from gptwalk.server.export.values import add_site
from gptwalk.server.registry import Registry
from gptwalk.server.routes import tracing, weights, why
from gptwalk.server.schemas import tracing as schemas
from gptwalk.server.schemas.base import Ask
from gptwalk.server.schemas.why import KindsAsk

_BYTES_A_VALUE = 4.8  # in the file: four, compressed a little, then written as text
_THUMBNAIL = 32
_WEIGHT_SAMPLES = {"lookup": (128, 96), "head": (12, 16), "linear": (32, 32)}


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


async def add_pass(
    bundle: Bundle,
    ask: schemas.TraceAsk,
    head: int,
    row: int | None,
    models: Registry,
    request: Request,
) -> None:
    served = await models.get(ask.model)
    program, run = served.tracer.program, served.worker.run
    length = min(len(served.model.encode(ask.prompt)) + len(ask.generated), served.model.context)
    check_size(program, length, bundle.size)
    trace = await run(partial(ask.trace, served.tracer))
    selected = length - 1 if row is None else min(row, length - 1)
    sampled = ask.model_dump()
    named = ask.model_dump(exclude=set(schemas.SamplingAsk.model_fields))

    async def keep(path: str, route: Callable[..., Awaitable[Response]], asked: Ask) -> None:
        more = [request] if isinstance(asked, schemas.TraceAsk) else []
        reply = await route(asked, models, *more)
        fields = asked.model_dump(mode="json", exclude_unset=True)
        bundle.replies.append((f"api/{path}", fields, bundle.add(bytes(reply.body))))

    await keep("trace", tracing.trace, schemas.TraceAsk(**sampled))
    sites = {}
    for site in program.inputs:
        sites[f"{site.step} {site.layer}"] = await run(
            partial(add_site, bundle, trace, site, (head, selected))
        )
    bundle.passes.append({"ask": ask.model_dump(mode="json"), "sites": sites})

    for layer in range(program.layers):
        for skip in (False, True):
            heads = schemas.HeadsAsk(**named, layer=layer, size=_THUMBNAIL, skip_first=skip)
            await keep("heads", tracing.thumbnails, heads)
    with suppress(UserError):  # a model without heads
        scores = await why.kinds(KindsAsk(model=ask.model), models, request)
        bundle.replies.append(("api/kinds", {"model": ask.model}, bundle.add(bytes(scores.body))))
    for at in range(length):
        await keep("predictions", tracing.predicted, schemas.PredictionsAsk(**named, row=at))
    for fields in await run(partial(_named_cells, trace, selected)):
        whole = named if fields["step"] in program.forward_steps else sampled
        await keep("cell", tracing.cell, schemas.CellAsk(**whole, **fields))
    for fields in await run(partial(_weight_samples, trace)):
        await keep("weights", weights.weights, schemas.WeightsAsk(model=ask.model, **fields))
    for step, index in _neighbours(trace):
        near = schemas.NeighboursAsk(model=ask.model, step=step, id=index)
        await keep("neighbours", weights.neighbours, near)


def _candidates(trace: Trace, row: int) -> list[int]:
    logits = trace.forward.logits(slice(row, row + 1))[0]
    guesses = predictions.best_guesses(trace.forward, logits, tracing.CANDIDATES)
    return [guess.token.id for guess in guesses]


def _named_cells(trace: Trace, selected: int) -> list[dict[str, Any]]:
    """The cells of the vocabulary that the pictures list."""
    leaders = [each.token.id for each in predictions.describe_draw(trace).candidates]
    steps = [name for name in trace.around if trace.program.steps[name].step.axis == "vocabulary"]
    return [
        *({"step": "logits", "row": selected, "col": id_} for id_ in _candidates(trace, selected)),
        *({"step": step, "row": 0, "col": id_} for step in steps for id_ in leaders),
    ]


def _weight_samples(trace: Trace) -> list[dict[str, Any]]:
    program = trace.program
    found: list[dict[str, Any]] = []
    for site in program.inputs:
        step = program.steps[site.step].step
        if step.kind == "linear" and step.axis == "vocabulary":
            lists = (_candidates(trace, row) for row in range(len(trace.forward.window)))
            found += [{"step": site.step, "ids": ids, "fit": (len(ids), 96)} for ids in lists]
        elif step.kind in _WEIGHT_SAMPLES:
            fit = _WEIGHT_SAMPLES["head" if step.has_heads else step.kind]
            heads = range(program.heads) if step.has_heads else [None]
            found += [{**site._asdict(), "head": head, "fit": fit} for head in heads]
    return found


def _neighbours(trace: Trace) -> list[tuple[str, int]]:
    program, window = trace.program, trace.forward.window
    return [
        (name, index)
        for name, placed in program.steps.items()
        if placed.step.kind in ("tokenize", "lookup") and placed.step.axis != "vocabulary"
        for by_token in [name == "tokenize" or program.inputs[Site(name)]]
        for index in (dict.fromkeys(window) if by_token else range(len(window)))
    ]
