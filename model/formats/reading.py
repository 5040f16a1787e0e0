"""Any folder or file that holds a model."""

from pathlib import Path

from pydantic import JsonValue, RootModel

from gptwalk.model.assembly.language_model import LanguageModel
from gptwalk.model.base.errors import CheckpointError, UserError
from gptwalk.model.formats import files, huggingface, lora, names, native, scripts
from gptwalk.model.formats.contents import read_contents
from gptwalk.model.formats.hf_config import CONFIG
from gptwalk.model.formats.hf_layout import is_usual_weights
from gptwalk.model.formats.hints import CHOICES, Hints, Hub
from gptwalk.model.formats.layout import MANIFEST, SUFFIXES
from gptwalk.model.formats.pickles import is_checkpoint
from gptwalk.model.formats.vocabulary import USUAL_NAMES

_EVERY_HINT = ("vocab", "text", *CHOICES)
_NEVER_TEXT = (".bin", ".py", ".ipynb")


def read(path: Path, hints: Hints, hub: Hub) -> LanguageModel:
    folder = path if path.is_dir() else path.parent
    if (path / MANIFEST).exists():
        hints.refuse(*_EVERY_HINT)
        return native.read(path)
    if (folder / lora.ADAPTER_CONFIG).exists() and (folder == path or "adapter" in path.name):
        hints.refuse(*_EVERY_HINT)
        adapter = lora.Adapter(folder)
        return huggingface.read(adapter.base(hints, hub), hub, adapter=adapter)
    settings = _settings_in(folder)
    is_theirs = "model_type" in settings
    found = sorted(filter(is_checkpoint, path.iterdir())) if path.is_dir() else [path]
    if is_theirs and (len(found) != 1 or is_usual_weights(found[0].name)):
        hints.refuse(*_EVERY_HINT)
        return huggingface.read(folder, hub)
    contents = read_contents(_only(found, folder), None if is_theirs else settings)
    if any("lora_A" in name for name in contents.weights):
        message = f"{contents.path.name} holds a LoRA adapter, without its {lora.ADAPTER_CONFIG}."
        raise UserError(f"{message} {lora.MERGE}", code="unsupported_model")
    if is_theirs and "model_args" not in contents.facts and names.are_theirs(contents.weights):
        hints.refuse(*_EVERY_HINT)
        return huggingface.read(folder, hub, contents.path)
    return scripts.read(contents, hints, hub)


def vocabulary_among(folder: Path) -> tuple[Path | None, Path | None]:
    """`Hints.vocab` and `Hints.text`, from files that were given together with a checkpoint."""
    named = (folder / name for name in (MANIFEST, lora.ADAPTER_CONFIG))
    if any(map(Path.exists, named)) or "model_type" in _settings_in(folder):
        return None, None
    others = [
        path
        for path in sorted(folder.iterdir())
        if not (is_checkpoint(path) or path.name.startswith(".") or path.name == CONFIG)
    ]
    table, text = _one_of(others, ".pkl", ".model", ".json"), _one_of(others, ".txt")
    if not (table or text) and len(others) == 1 and others[0].suffix.lower() not in _NEVER_TEXT:
        [text] = others
    return (table, text) if table else (text, None)


def _one_of(paths: list[Path], *suffixes: str) -> Path | None:
    """The file with the earliest of `suffixes`. Among several, the one with the usual name."""
    for suffix in suffixes:
        fitting = [path for path in paths if path.suffix.lower() == suffix]
        usual = [path for path in fitting if path.name.lower() in USUAL_NAMES]
        if len(fitting := usual if suffix == ".json" else usual or fitting) > 1:
            listed = ", ".join(path.name for path in fitting[:8])
            message = f"Any of {listed} could be the vocabulary. Send only one of them."
            raise UserError(message, param="files")
        if fitting:
            return fitting[0]
    return None


def _settings_in(folder: Path) -> dict[str, JsonValue]:
    """Hugging Face's config has a `model_type` at its top. minGPT's has the same name, and none."""
    config = folder / CONFIG
    settings = files.read_json(config, RootModel[JsonValue]).root if config.exists() else None
    return settings if isinstance(settings, dict) else {}


def _only(checkpoints: list[Path], folder: Path) -> Path:
    if len(checkpoints) > 1:
        listed = ", ".join(file.name for file in checkpoints[:8])
        raise CheckpointError(
            f"{folder.name} holds several checkpoints: {listed}. Give one of them."
        )
    if not checkpoints:
        raise CheckpointError(
            f"{folder.name} holds no model: it needs a {MANIFEST} from `gptwalk train`, a Hugging "
            f"Face {CONFIG}, or a checkpoint whose name ends in {', '.join(SUFFIXES)}."
        )
    return checkpoints[0]
