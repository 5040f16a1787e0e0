"""Any folder or file that holds a model. A checkpoint's format is told from its keys."""

from collections.abc import Mapping
from pathlib import Path

from gptwalk.model.catalog import MANIFEST, SUFFIXES
from gptwalk.model.errors import CheckpointError, UserError
from gptwalk.model.formats import huggingface, lecture, names, nanogpt, native, pickles
from gptwalk.model.formats.hf_config import CONFIG
from gptwalk.model.formats.hf_layout import is_usual_weights
from gptwalk.model.formats.hints import NO_HINTS, Hints
from gptwalk.model.language_model import LanguageModel

_NESTS = ("model", "model_state_dict", "state_dict")  # where training scripts put the weights


def is_checkpoint(name: str) -> bool:
    return name.lower().endswith(SUFFIXES) and not name.startswith(".")


def read(path: Path, hints: Hints = NO_HINTS) -> LanguageModel:
    if not path.is_dir():
        return _read_file(path, hints)
    if (path / MANIFEST).exists():
        return _taking_no_hints(hints, native.read(path))
    found = sorted(file for file in path.glob("*") if is_checkpoint(file.name))
    if (path / CONFIG).exists() and len(found) != 1:
        return _taking_no_hints(hints, huggingface.read(path))
    if len(found) > 1:
        listed = ", ".join(file.name for file in found[:8])
        raise CheckpointError(f"{path.name} holds several checkpoints: {listed}. Give one of them.")
    if not found:
        raise CheckpointError(
            f"{path.name} holds no model: it needs a {MANIFEST} from `gptwalk train`, a Hugging "
            f"Face {CONFIG}, or a checkpoint whose name ends in {', '.join(SUFFIXES)}."
        )
    return _read_file(found[0], hints)


def _read_file(path: Path, hints: Hints) -> LanguageModel:
    has_config = path.with_name(CONFIG).exists()
    if has_config and is_usual_weights(path.name):
        return _taking_no_hints(hints, huggingface.read(path.parent))
    saved = pickles.read_checkpoint(path)
    if isinstance(saved, Mapping):
        if "model_args" in saved:
            _refuse_scale(hints)
            return _off_disk(nanogpt.read(saved, path, hints))
        saved = next((saved[key] for key in _NESTS if isinstance(saved.get(key), Mapping)), saved)
    weights = pickles.state_dict(saved, path)
    if lecture.TABLE in weights:
        if len(weights) == 1:
            _refuse_scale(hints)
        return _off_disk(lecture.read(weights, path, hints))
    if any("token_table.weight" in names.renamed(weights, of) for of in (names.GPT2, names.LLAMA)):
        if has_config:
            return _taking_no_hints(hints, huggingface.read(path.parent, path))
        raise CheckpointError(
            f"{path.name} holds weights alone, which do not say how many heads there are. Give it "
            f"with its {CONFIG} and tokenizer or, from nanoGPT, give the whole ckpt.pt."
        )
    raise UserError(
        f"{path.name} has weights such as {next(iter(weights))!r:.80}. gptwalk reads those of "
        "nanoGPT, of the lecture's gpt.py and bigram.py, and of Hugging Face's GPT-2 and Llama.",
        code="unsupported_model",
    )


def _off_disk(model: LanguageModel) -> LanguageModel:
    """A run that is still training rewrites its file in place, under any weights mapped from it."""
    for weight in model.network.parameters():
        weight.data = weight.data.clone()
    return model


def _taking_no_hints(hints: Hints, model: LanguageModel) -> LanguageModel:
    """A hint that was given and then ignored would mislead."""
    _refuse_scale(hints)
    if hints.vocab:
        raise UserError("This model has its own vocabulary. Leave --vocab out.", param="vocab")
    return model


def _refuse_scale(hints: Hints) -> None:
    if hints.scale != "auto":
        raise UserError("--scale is only for the lecture's gpt.py. Leave it out.", param="scale")
