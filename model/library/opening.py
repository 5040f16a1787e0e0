"""Getting a model's files onto this machine, and reading them."""

from pathlib import Path

from gptwalk.model.assembly.language_model import LanguageModel
from gptwalk.model.formats import reading
from gptwalk.model.formats.hints import NO_HINTS, Hints
from gptwalk.model.library import hub
from gptwalk.model.library.catalog import Entry


def on_disk(entry: Entry, progress: hub.Progress | None = None) -> Path:
    return hub.fetch(entry.location, progress) if entry.source == "hub" else Path(entry.location)


def read(path: Path, hints: Hints = NO_HINTS) -> LanguageModel:
    """The model in a folder or a checkpoint file, on the CPU."""
    return reading.read(path, hints, hub)
