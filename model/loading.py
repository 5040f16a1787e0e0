"""From a model's name to a model that runs."""

from gptwalk.model.assembly.devices import pick_device
from gptwalk.model.assembly.language_model import LanguageModel
from gptwalk.model.formats import their_code
from gptwalk.model.library import catalog, hub
from gptwalk.model.library.opening import on_disk, read


def load(spec: str = catalog.DEFAULT_MODEL, device: str = "auto") -> LanguageModel:
    """Load a model by name, path or Hugging Face id, downloading it first if need be."""
    return load_entry(catalog.resolve(spec), device)


def load_entry(
    entry: catalog.Entry, device: str, progress: hub.Progress | None = None
) -> LanguageModel:
    target, path = pick_device(device), on_disk(entry, progress)
    if their_code.is_needed(path):
        return their_code.read(path, target)
    model = read(path)
    model.network.to(target)
    return model
