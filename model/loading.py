"""From a model's name to a model that runs."""

from pathlib import Path

from gptwalk.model import catalog, hub
from gptwalk.model.devices import pick_device
from gptwalk.model.formats import reading
from gptwalk.model.formats.hints import NO_HINTS, Hints
from gptwalk.model.language_model import LanguageModel


def load(spec: str = catalog.DEFAULT_MODEL, device: str = "auto") -> LanguageModel:
    """Load a model by name, path or Hugging Face id, downloading it first if need be."""
    return load_entry(catalog.resolve(spec), device)


def load_entry(
    entry: catalog.Entry, device: str, progress: hub.Progress | None = None
) -> LanguageModel:
    target = pick_device(device)
    model = read(on_disk(entry, progress))
    model.network.to(target)
    return model


def read(path: Path, hints: Hints = NO_HINTS) -> LanguageModel:
    """The model in a folder or a checkpoint file, on the CPU."""
    return reading.read(path, hints, hub)


def on_disk(entry: catalog.Entry, progress: hub.Progress | None = None) -> Path:
    return hub.fetch(entry.location, progress) if entry.source == "hub" else Path(entry.location)
