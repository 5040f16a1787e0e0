"""Keeping another program's model among the user's own, in our format."""

import itertools
import re
import shutil
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from gptwalk.model.assembly.language_model import LanguageModel
from gptwalk.model.base.errors import DiskError
from gptwalk.model.formats import native
from gptwalk.model.formats.hints import NO_HINTS, Hints
from gptwalk.model.formats.layout import MANIFEST
from gptwalk.model.formats.weights import check_numbers
from gptwalk.model.library import catalog, destination
from gptwalk.model.library.opening import read


def import_model(
    path: Path, name: str, hints: Hints = NO_HINTS, overwrite: bool = False
) -> LanguageModel:
    """Save the model at `path` as `name`. A failure leaves the user's models as they were."""
    folder = destination.folder_for(name)
    destination.check_free(folder, overwrite)
    model = read(path, hints)
    check_numbers(dict(model.network.named_parameters()))
    model = replace(model, card={"description": "Imported from Hugging Face's files", **model.card})
    try:
        with destination.claimed(folder):
            destination.check_free(folder, overwrite)  # another import may have been quicker
            _save(model, folder)
    except OSError as error:
        raise DiskError(folder, error) from None
    return model


def _save(model: LanguageModel, folder: Path) -> None:
    before = set(folder.iterdir())
    try:
        native.write(model, folder)
    except BaseException as error:
        if (folder / MANIFEST) not in before:
            shutil.rmtree(folder, ignore_errors=True)
        elif isinstance(error, OSError):  # the old manifest stands, and names none of the new parts
            for part in set(folder.iterdir()) - before:
                part.unlink()
        raise
    destination.forget_run(folder)


def free_name(wish: str, taken: Collection[str]) -> str:
    """`wish` as a valid name, with a number if that is needed to make it new."""
    plain = re.sub(r"\W+", "-", wish)[:56].strip("-") or "imported"
    names = itertools.chain([plain], (f"{plain}-{number}" for number in itertools.count(2)))
    return next(n for n in names if n not in taken and not (catalog.user_models() / n).exists())
