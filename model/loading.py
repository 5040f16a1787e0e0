"""From a model's name to a model that runs."""

from dataclasses import replace

from gptwalk.model.assembly.devices import pick_device
from gptwalk.model.assembly.language_model import LanguageModel
from gptwalk.model.formats import their_code
from gptwalk.model.library import catalog, hub
from gptwalk.model.library.opening import on_disk, read
from gptwalk.model.recording.foreign import Foreign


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
    if isinstance(network := model.network, Foreign) and target != model.device:
        # What was recorded of it lies on the old device.
        return replace(model, network=Foreign(network.module.to(target), context=model.context))
    model.network.to(target)
    return model
