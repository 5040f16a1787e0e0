"""/api/models/import: files dropped on the page become one of the user's models."""

import asyncio
import os
import re
import shutil
import tempfile
import threading
from pathlib import Path

from fastapi import APIRouter, Request
from pydantic import PositiveInt, ValidationError
from starlette.datastructures import FormData, UploadFile
from starlette.requests import ClientDisconnect

from gptwalk.model.base.errors import UserError
from gptwalk.model.formats.hints import Hints, Placement, Scale
from gptwalk.model.formats.pickles import is_checkpoint
from gptwalk.model.formats.reading import vocabulary_among
from gptwalk.model.library.importing import free_name, import_model
from gptwalk.model.parts.config import Activation
from gptwalk.server.hosting.registry import Registry
from gptwalk.server.routes.dependencies import Models
from gptwalk.server.routes.models import ModelView, model_view
from gptwalk.server.schemas.base import Ask, Reply
from gptwalk.server.web import limits
from gptwalk.server.web.errors import BusyError

router = APIRouter(tags=["models"])
PATH = "/api/models/import"
_LONGEST_NAME = 200  # bytes
_running = threading.Lock()  # one import at a time bounds the memory and the disk that they take


class ImportAsk(Ask, frozen=True):
    name: str = ""  # by default, after the checkpoint
    # What the checkpoint leaves unsaid. By default, its loss settles each.
    scale: Scale = "auto"
    norm: Placement = "auto"
    activation: Activation | None = None
    heads: PositiveInt | None = None


class ImportReply(Reply):
    model: ModelView
    notes: list[str]


@router.post(PATH)
async def upload(request: Request, models: Models) -> ImportReply:
    """A multipart form: a `files` part for each file, and optionally `ImportAsk`'s fields."""
    if not _running.acquire(blocking=False):
        raise BusyError
    try:
        async with _impatient(request).form(max_files=limits.UPLOAD_FILES, max_fields=8) as form:
            return await asyncio.to_thread(_import, *_parsed(form), models)
    except ClientDisconnect, TimeoutError:
        raise UserError("The upload was cut short. Send the files again.") from None
    except OSError as error:
        raise UserError(
            f"The server cannot store the upload: {error.strerror}. Free some disk space."
        ) from None
    finally:
        _running.release()


def _impatient(request: Request) -> Request:
    """A sender that stalls would keep the one turn for ever."""
    return Request(
        request.scope, lambda: asyncio.wait_for(request.receive(), limits.STALLED_SECONDS)
    )


def _parsed(form: FormData) -> tuple[ImportAsk, dict[str, UploadFile]]:
    uploads: dict[str, UploadFile] = {}
    for part in form.getlist("files"):
        if isinstance(part, UploadFile):
            if (name := _file_name(part)) in uploads:
                raise UserError(f"Two files are called {name}. Send one model.", param="files")
            uploads[name] = part
    if not uploads:
        raise UserError(
            "Send a multipart form with each of the model's files in a part called `files`.",
            param="files",
        )
    try:
        ask = ImportAsk.model_validate({key: form[key] for key in form if key != "files"})
    except ValidationError as error:
        first = error.errors()[0]
        field = str(first["loc"][0])
        raise UserError(f"{field:.80}: {first['msg']}.", param=field) from None
    return ask, uploads


def _file_name(upload: UploadFile) -> str:
    """Its last part only, so a name can never lead out of the upload's own folder."""
    name = re.split(r"[/\\:]", upload.filename or "")[-1]
    if not (name.strip(". ") and name.isprintable() and len(name.encode()) <= _LONGEST_NAME):
        raise UserError(f"{name!r:.80} cannot name a file. Rename it.", param="files")
    return name


def _import(ask: ImportAsk, uploads: dict[str, UploadFile], models: Registry) -> ImportReply:
    taken = models.entries()
    if ask.name in taken:
        message = f"There is already a model called {ask.name}. Choose another name."
        raise UserError(message, code="name_taken", param="name")
    with tempfile.TemporaryDirectory(prefix="gptwalk-", ignore_cleanup_errors=True) as temporary:
        folder = Path(temporary) / "the upload"  # which is what messages call it
        folder.mkdir()
        for file_name, upload in uploads.items():
            with (folder / file_name).open("wb") as file:
                shutil.copyfileobj(upload.file, file)
            upload.file.close()  # frees its disk space
        stems = [path.stem for path in folder.iterdir() if is_checkpoint(path)]
        name = ask.name or free_name(stems[0] if len(stems) == 1 else "model", taken)
        try:
            vocab, text = vocabulary_among(folder)
            hints = Hints(vocab, text=text, look_around=False, **ask.model_dump(exclude={"name"}))
            notes = import_model(folder, name, hints).notes
        except UserError as error:
            told = str(error).replace(f"{folder}{os.sep}", "").replace(str(folder), folder.name)
            error.args = (re.sub(r"^the ", "The ", told),)
            raise
    return ImportReply(model=model_view(models, models.entry(name)), notes=notes)
