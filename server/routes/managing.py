"""/api/models/rename and /api/models/delete, for the user's own models."""

import shutil
from pathlib import Path

from fastapi import APIRouter

from gptwalk.model.base.errors import UserError
from gptwalk.model.library import destination
from gptwalk.server.hosting.registry import Registry
from gptwalk.server.hosting.sharing import share, shared
from gptwalk.server.routes.dependencies import Models
from gptwalk.server.schemas.base import Ask

router = APIRouter(prefix="/api/models", tags=["models"])


class DeleteAsk(Ask, frozen=True):
    model: str


class RenameAsk(DeleteAsk, frozen=True):
    name: str


@router.post("/rename", status_code=204)
def rename(ask: RenameAsk, models: Models) -> None:
    """The model stays shared with the audience if it was, and only then."""
    folder, target = _idle_folder(models, ask.model), destination.folder_for(ask.name)
    if target.exists() or ask.name in models.entries():
        message = f"There is already a model called {ask.name}. Choose another name."
        raise UserError(message, code="name_taken", param="name")
    share("models", ask.name, ask.model in shared().models)
    folder.rename(target)
    share("models", ask.model, False)


@router.post("/delete", status_code=204)
def delete(ask: DeleteAsk, models: Models) -> None:
    folder = _idle_folder(models, ask.model)
    share("models", ask.model, False)
    if folder.is_symlink():  # what it leads to was not made here
        folder.unlink()
    else:
        shutil.rmtree(folder)


def _idle_folder(models: Registry, name: str) -> Path:
    entry = models.entry(name)
    if name not in models.own():
        message = f"{name} is built in, a snapshot, or was named at start, so it cannot be changed."
        raise UserError(message, code="read_only", param="model")
    with destination.claimed(Path(entry.location)):  # refuses if a run is training into it
        return Path(entry.location)
