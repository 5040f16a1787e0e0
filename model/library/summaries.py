"""What can be said of a model without reading its weights."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

from pydantic import JsonValue

from gptwalk.model.assembly.language_model import LanguageModel
from gptwalk.model.assembly.networks import count_parameters, skeleton
from gptwalk.model.base.errors import UserError
from gptwalk.model.formats.hf_config import CONFIG, read_config
from gptwalk.model.formats.layout import MANIFEST
from gptwalk.model.formats.native import read_manifest
from gptwalk.model.library import hub
from gptwalk.model.library.catalog import Entry
from gptwalk.model.parts.config import Config, ExpertsConfig
from gptwalk.model.recording.foreign import Foreign

_THEIR_CODE = "Runs on the code of `transformers`"


@dataclass(frozen=True)
class Summary:
    description: str
    architecture: str | None = None
    parameters: int | None = None
    context: int | None = None
    loss: float | None = None
    weights: str = ""  # from which step of its training


def weights_of(card: Mapping[str, JsonValue], unless_last: bool = False) -> str:
    """Such as "step 60 of 400": a run keeps the weights of its best check, not its last ones."""
    step, recipe = card.get("steps"), card.get("recipe")
    if not isinstance(step, int):
        return "untrained, as its shapes changed" if card.get("untrained") else ""
    planned = recipe.get("steps") if isinstance(recipe, dict) and not recipe.get("seconds") else 0
    if unless_last and step == planned:
        return ""
    return f"step {step:,} of {planned:,}" if planned else f"step {step:,}"


def summary(entry: Entry, loaded: LanguageModel | None = None) -> Summary:
    """A lone checkpoint file has no settings beside it, so only `loaded` can tell of one."""
    if entry.source == "script":
        size = (loaded.parameter_count, loaded.context) if loaded else (None, None)
        return Summary("Your own code", "recorded", *size)
    is_recorded = loaded and isinstance(loaded.network, Foreign)
    if loaded and is_recorded and not loaded.card:
        return Summary(_THEIR_CODE, "recorded", loaded.parameter_count, loaded.context)
    if loaded and loaded.card and not is_recorded:
        return _carded(loaded.card, loaded.listed.config)
    try:
        return _of_repository(entry) if entry.source == "hub" else _of_path(Path(entry.location))
    except UserError as error:
        return Summary(_THEIR_CODE if error.code == "unsupported_model" else "Cannot be read")


def _of_repository(entry: Entry) -> Summary:
    description = f"{entry.location} on Hugging Face"
    if entry.parameters or not (folder := hub.cached(entry.location)):
        return Summary(description, entry.architecture, entry.parameters, entry.context)
    return _sized(description, read_config(folder / CONFIG)[0])


def _of_path(path: Path) -> Summary:
    if (path / MANIFEST).exists():
        manifest = read_manifest(path)
        return _carded(manifest.card, manifest.config)
    if (path / CONFIG).exists():
        return _sized("From a folder", read_config(path / CONFIG)[0])
    return Summary("From a folder" if path.is_dir() else "From a file")


def _carded(card: Mapping[str, JsonValue], config: Config | ExpertsConfig) -> Summary:
    found, loss = _sized(str(card.get("description", "")), config), card.get("validation_loss")
    return replace(found, loss=loss if isinstance(loss, float) else None, weights=weights_of(card))


@lru_cache(maxsize=256)
def _sized(description: str, config: Config | ExpertsConfig) -> Summary:
    parameters = count_parameters(skeleton(config))
    return Summary(description, config.architecture, parameters, config.context)
