"""/api/training: runs that train in their own process, and one step of training line by line."""

from contextlib import suppress
from typing import Annotated

from fastapi import APIRouter, Depends, Request, Response

from gptwalk.model.errors import UserError
from gptwalk.model.summaries import weights_of
from gptwalk.model.tracing.tables import TRAIN_STEP
from gptwalk.model.training.lesson import teach
from gptwalk.server import limits
from gptwalk.server.callers import is_audience, refuse_audience
from gptwalk.server.hangups import unless_hung_up
from gptwalk.server.outline import source_view, step_view
from gptwalk.server.registry import Models
from gptwalk.server.schemas import training as schemas
from gptwalk.server.streams import json_lines
from gptwalk.server.training import history
from gptwalk.server.training.runs import Runs, card_of

router = APIRouter(prefix="/api/training", tags=["training"])


async def _runs(request: Request) -> Runs:
    runs: Runs = request.app.state.runs
    return runs


TheRuns = Annotated[Runs, Depends(_runs)]


@router.get("")
def list_runs(runs: TheRuns) -> schemas.RunsReply:
    running = runs.running
    if not (running or is_audience()):
        runs.warm_up()  # whoever looks at the runs is about to start one
    views = []
    for name, folder in runs.folders().items():
        with suppress(UserError):  # opening it says what is wrong
            asked = history.asked(folder)
            steps = asked.recipe.steps
            weights = "" if name == running else weights_of(card_of(folder))
            views.append(schemas.RunView(name=name, text=asked.text, steps=steps, weights=weights))
    return schemas.RunsReply(running=running, runs=views)


@router.post("/start")
def start(ask: schemas.StartAsk, runs: TheRuns) -> schemas.StartReply:
    name = runs.start(ask.text(), ask.recipe(), ask.characters, ask.interrupt)
    return schemas.StartReply(name=name)


@router.post("/watch")
async def watch(ask: schemas.RunAsk, runs: TheRuns) -> Response:
    """The run's history from its start, one line of JSON at a time, live until it ends."""
    return json_lines(runs.follow(runs.folder(ask.name)))


@router.post("/stop", status_code=204)
def stop(ask: schemas.RunAsk, runs: TheRuns) -> None:
    """The run ends after the step in hand, and keeps what it has learned."""
    runs.stop(ask.name)


@router.post("/delete", status_code=204)
def delete(ask: schemas.RunAsk, runs: TheRuns) -> None:
    """Remove a run with its model and snapshots."""
    runs.delete(ask.name)


@router.post("/step", response_model=schemas.LessonReply)
async def step(ask: schemas.LessonAsk, models: Models, request: Request) -> Response:
    """One step of training on windows of the prompt. A copy learns; the served model does not."""
    served = await models.get(ask.model)
    if served.model.parameter_count > limits.AUDIENCE_LESSON_PARAMETERS:
        refuse_audience("walk a training step on a model this large")

    def reply() -> Response:
        return schemas.LessonReply(
            listing=source_view(TRAIN_STEP.source),
            steps=[step_view(None, placed) for placed in TRAIN_STEP.placed()],
            lesson=teach(served.model, ask.prompt, ask.seed, ask.boost, served.worker.pause),
        ).response()

    return await unless_hung_up(request, served.worker.run(reply))
