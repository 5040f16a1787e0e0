"""Where a run's models go, and the refusals that keep earlier work safe."""

import re
import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from gptwalk.model.base.errors import UserError
from gptwalk.model.formats import native
from gptwalk.model.formats.layout import MANIFEST
from gptwalk.model.library import catalog

RESUME_FILE = "resume.pt"
HISTORY_FILE, TEXT_FILE = "history.jsonl", "text.txt"  # of a run of the Train view
LOCK_FILE = ".training.lock"
_DRAFT = ".next"  # in a model's folder: the run that will replace it, until that has finished
_NAME = re.compile(r"\w([\w.-]{0,62}\w)?")


def check_name(name: str) -> None:
    if not _NAME.fullmatch(name):
        raise UserError(
            f"{name!r} cannot name a model. Use up to 64 letters, digits and underscores, with "
            "dots or hyphens between them, as in my-poems.",
            param="name",
        )


def folder_for(name: str) -> Path:
    """The folder of the user's model of this name."""
    check_name(name)
    entry = catalog.entries().get(name)
    if entry and entry.source != "user":
        raise UserError(
            f"{name} is the name of a built-in model. Choose another, such as my-{name}, "
            "or save into a folder with --output.",
            code="name_taken",
            param="name",
        )
    return catalog.user_models() / name


def check_free(folder: Path, overwrite: bool) -> None:
    if (unfinished(folder) / MANIFEST).exists():
        if overwrite:
            return
        resume = "--resume to continue it, " if (unfinished(folder) / RESUME_FILE).exists() else ""
        raise UserError(
            f"There is already a model in {folder}. "
            f"Use {resume}--overwrite to replace it, or another name.",
            code="name_taken",
            param="name",
        )
    ours = (".*", *native.PARTS)  # left by a first save cut short
    if folder.is_file() or any(not any(map(path.match, ours)) for path in folder.glob("*")):
        raise UserError(
            f"{folder} holds something other than a gptwalk model. Choose a new or empty folder.",
            code="name_taken",
            param="output",
        )


def new_draft(folder: Path) -> Path:
    """An empty place for a run that must leave the model in `folder` alone until it finishes."""
    discard_draft(folder)
    (folder / _DRAFT).mkdir()
    return folder / _DRAFT


def discard_draft(folder: Path) -> None:
    for each in folder.glob(f"{_DRAFT}*"):  # its snapshots lie beside it
        shutil.rmtree(each)


def unfinished(folder: Path) -> Path:
    """Where the latest run into `folder` has saved its work."""
    return folder / _DRAFT if (folder / _DRAFT / RESUME_FILE).exists() else folder


def forget_run(folder: Path, keep: Collection[Path] = ()) -> None:
    """Remove what belonged to the model that has just been replaced in `folder`."""
    # Without a history beside it, a text.txt is the user's own.
    files = [TEXT_FILE, HISTORY_FILE] if (folder / HISTORY_FILE).exists() else []
    for name in [*files, RESUME_FILE]:
        if (folder / name).resolve() not in keep:
            (folder / name).unlink(missing_ok=True)
    if files:
        shutil.rmtree(folder / catalog.SNAPSHOTS, ignore_errors=True)
    discard_draft(folder)


@contextmanager
def claimed(folder: Path) -> Iterator[None]:
    """Keep other runs out of `folder`. The claim ends with the process, however that ends."""
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / LOCK_FILE)
    try:
        lock.acquire(timeout=0.2)  # a server may be testing the lock
    except Timeout:
        raise UserError(
            f"Another run is training into {folder}. Stop that one, or use another name.",
            code="name_taken",
            param="name",
        ) from None
    try:
        yield
    finally:
        lock.release()
        with suppress(OSError):
            (folder / LOCK_FILE).unlink()
