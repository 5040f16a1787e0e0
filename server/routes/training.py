"""/api/training: runs that train in their own process."""

from contextlib import suppress
from typing import Annotated

from fastapi import APIRouter, Depends, Request, Response

from gptwalk.model.base.errors import UserError
from gptwalk.model.library.summaries import weights_of
from gptwalk.server.schemas import training as schemas
from gptwalk.server.training import history
from gptwalk.server.training.runs import Runs, card_of
from gptwalk.server.web.callers import is_audience
from gptwalk.server.web.streams import json_lines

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
            asked, began = history.opening(folder)
            view = schemas.RunView(
                name=name,
                text=asked.text,
                characters=began.characters if began else None,
                steps=asked.recipe.steps,
                dropout=asked.recipe.dropout,
                weights="" if name == running else weights_of(card_of(folder)),
            )
            views.append(view)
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
