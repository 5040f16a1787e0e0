"""Running a scene's work without a browser, to find tonight what would fail tomorrow."""

from collections.abc import Iterator

import torch

from gptwalk.model.analysis import kinds, lens
from gptwalk.model.analysis.arithmetic import explain
from gptwalk.model.analysis.attribution import attribute
from gptwalk.model.analysis.chain import explain_gradient
from gptwalk.model.analysis.overview import backflow, overview
from gptwalk.model.analysis.patching import patching_of
from gptwalk.model.base.errors import UserError
from gptwalk.model.lessons.descent import teach
from gptwalk.model.lessons.figure import Bench
from gptwalk.model.lessons.figures import compute
from gptwalk.model.lessons.lesson import Desk
from gptwalk.model.lessons.lessons import LESSONS, give
from gptwalk.model.lessons.tables import TRAIN_STEP
from gptwalk.model.library import catalog
from gptwalk.model.tracing.tables import LOGITS, STEP_OF
from gptwalk.model.tracing.tracer import Trace, Tracer
from gptwalk.model.training import sources
from gptwalk.server.hosting.examples import examples_for
from gptwalk.server.talks.format import Moment, Scene
from gptwalk.server.training import history

_DRAWN_BY_THE_PAGE = ("map", "parameters")
_TABS = {"why": ("lens", "attribution", "patching"), "train": ("run", "step")}


def moments(scene: Scene) -> Iterator[Moment]:
    """Those that the clicker reaches."""
    moment = scene.moment
    yield moment
    for changes in [scene.reveal, *(click.moment for click in scene.click)]:
        if changes:
            yield (moment := moment.then(changes))


def model_of(moment: Moment) -> str | None:
    whole_run = moment.view == "train" and moment.tab in (None, "run")
    return None if whole_run or moment.view == "slide" else moment.model or catalog.DEFAULT_MODEL


def needs_shakespeare(moment: Moment) -> bool:
    trains = moment.view == "train" and not (model_of(moment) or moment.run)
    return trains and moment.corpus in (None, "shakespeare")


def rehearse_run(moment: Moment) -> None:
    if moment.run:
        if not (entry := catalog.entries().get(moment.run)) or entry.source != "user":
            raise UserError(f"This machine has no run called {moment.run}.")
        history.read(catalog.user_models() / entry.name)
    elif moment.corpus == "own":
        raise UserError("Pasted text is not kept in a talk. Train on it now, and save that run.")
    elif needs_shakespeare(moment) and not sources.has_shakespeare():
        raise UserError("Tiny Shakespeare is not on this machine.")


@torch.inference_mode()
def rehearse(moment: Moment, tracer: Tracer) -> None:
    """Raises what the page would have to apologise for."""
    model, view = tracer.model, moment.view or "walk"
    prompt = examples_for(model)[0].prompt if moment.prompt is None else moment.prompt
    edits = [each.edit() for each in moment.edits or []]
    trace = tracer.trace(prompt, edits, generated=moment.generated or [])
    layer, head = moment.layer or 0, moment.head or 0
    row = len(trace.forward.window) - 1 if moment.row is None else moment.row
    if moment.tab not in (None, *_TABS.get(view, [moment.tab])):
        raise UserError(f"The {view} view has no tab {moment.tab!r}.")
    match view:
        case "walk" if moment.backward:
            point = trace.program.point(moment.step or LOGITS.step, layer)
            point = point if trace.program.has_gradient(point) else LOGITS
            explain_gradient(trace, *point, head, row, moment.col)
            backflow(trace.forward, row)
        case "walk" | "heads":
            step = (
                STEP_OF["attention weights"] if view == "heads" else moment.step or STEP_OF["ids"]
            )
            height, _ = trace.size(step, layer, head)
            explain(trace, step, layer, head, row if height > 1 else 0, moment.col)
            if view == "heads":
                kinds.head_scores(tracer)
            elif moment.detail == "map":
                overview(trace.forward, row)
        case "write":
            for branch in moment.branches or []:
                tracer.trace(prompt, edits, generated=branch.ids)
        case "why":
            _ask_why(moment, trace, row)
        case "train":
            if moment.line not in (None, *(placed.step.name for placed in TRAIN_STEP.placed())):
                raise UserError(f"The training step has no line {moment.line!r}.")
            teach(model, trace.forward.window)
        case "figure" if moment.tab in LESSONS:
            inputs = {"generated", "row", "token", "numbers", "words"}
            given = moment.model_dump(include=inputs, exclude_none=True)
            give(
                moment.tab or "", Desk(tracer, prompt, edits=edits, layer=layer, head=head, **given)
            )
        case "figure" if moment.tab not in (None, *_DRAWN_BY_THE_PAGE):
            compute(moment.tab or "", Bench(trace.forward, layer, head, moment.numbers or []))


def _ask_why(moment: Moment, trace: Trace, row: int) -> None:
    forward = trace.forward
    token = int(forward.value(LOGITS).argmax()) if moment.token is None else moment.token
    rival = None if moment.rival in (None, -1) else moment.rival
    forward.model.check_ids([token, rival or 0], "token")
    explain(trace, *trace.program.at("final norm"), None, row, None)
    if moment.tab == "attribution":
        attribute(forward, row, token, rival)
    elif moment.tab != "patching":
        lens.rise(forward, row, token)
    elif moment.source is not None:
        next(patching_of(forward, forward.model.encode(moment.source), token, rival).heads())
