"""/api/script: what has become of the user's own code, and the mistakes found in it."""

import asyncio
from pathlib import Path

from fastapi import APIRouter, Request

from gptwalk.model.base.errors import NotFoundError, UserError
from gptwalk.model.recording.runner import CodeError
from gptwalk.server.routes.dependencies import Models
from gptwalk.server.schemas.script import (
    FailureView,
    ScriptReply,
    VerdictView,
    failure_view,
    finding_view,
)

router = APIRouter(prefix="/api", tags=["own code"])
_LOOKS, _LOOK_EVERY = 1000, 0.02


@router.get("/script")
async def script(models: Models, request: Request, after: int = -1) -> ScriptReply:
    """If its revision is still `after`, the reply waits up to 20 seconds for a change."""
    if not (own := models.own_code):
        raise NotFoundError("This server was not started by `gptwalk run` or `lab.wrap`.")
    for _ in range(_LOOKS):
        if own.status.revision != after or await request.is_disconnected():
            break
        await asyncio.sleep(_LOOK_EVERY)
    status, file = own.status, Path(own.entry.location)
    failure: FailureView | None = None
    verdict = status.verdict
    try:
        # The page shows such a verdict in the model's place, so it need not wait for the model.
        if verdict and (verdict.state != "right" or status.stage == "starting"):
            if status.failure:
                failure = FailureView.of(status.failure, "", status.texts, file)
        elif status.version:
            await models.get(own.entry.name)
    except CodeError as error:
        failure = await asyncio.to_thread(failure_view, error)
    except UserError as error:
        failure = FailureView.of(status.failure, str(error), status.texts, file)
    return ScriptReply(
        model=own.entry.name,
        file=file.name,
        revision=status.revision,
        version=status.version,
        stage=status.stage,
        reloads=own.reloads,
        failure=failure,
        findings=[finding_view(each, status.texts, file.parent) for each in status.findings],
        verdict=VerdictView.of(verdict, file.parent) if verdict else None,
    )
