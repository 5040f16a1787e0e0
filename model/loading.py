"""From a model's name to a model that runs."""

from pathlib import Path

from gptwalk.model import catalog, hub
from gptwalk.model.devices import pick_device
from gptwalk.model.errors import UserError
from gptwalk.model.formats import huggingface, native
from gptwalk.model.language_model import LanguageModel


def load(spec: str = catalog.DEFAULT_MODEL, device: str = "auto") -> LanguageModel:
    """Load a model by name, path or Hugging Face id, downloading it first if need be."""
    return load_entry(catalog.resolve(spec), device)


def load_entry(
    entry: catalog.Entry, device: str, progress: hub.Progress | None = None
) -> LanguageModel:
    target = pick_device(device)
    folder = hub.fetch(entry.location, progress) if entry.source == "hub" else Path(entry.location)
    if (folder / catalog.MANIFEST).exists():
        model = native.read(folder)
    elif (folder / "config.json").exists():
        model = huggingface.read(folder)
    else:
        raise UserError(
            f"{folder} holds no model: it needs a {catalog.MANIFEST} from `gptwalk train`, "
            "or a Hugging Face config.json.",
            code="bad_checkpoint",
        )
    model.network.to(target)
    return model
