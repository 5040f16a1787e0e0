"""Which models exist and where they live. Imports no torch, so it answers at once."""

import os
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from platformdirs import user_data_path

from gptwalk.model.base.errors import NotFoundError
from gptwalk.model.base.filenames import readable
from gptwalk.model.formats.layout import MANIFEST, SUFFIXES

DEFAULT_MODEL = "shakespeare"
BUNDLED = Path(__file__).resolve().parents[2] / "checkpoints"
SNAPSHOTS = "snapshots"  # a run's folder of them; the one of step 40 is called NAME@40
_HUB_ID = re.compile(r"\w[\w.-]*/\w[\w.-]*")
_TUNED = re.compile(r"(.+)-(?:instruct|chat|it)", re.IGNORECASE)


@dataclass(frozen=True)
class Entry:
    name: str  # what requests call it
    source: Literal["bundled", "user", "hub", "path", "script"]
    location: str  # a folder, a checkpoint file, a script, or a repository on Hugging Face
    # What the picker shows of a model that is not downloaded yet.
    download_mb: int | None = None
    architecture: str | None = None
    parameters: int | None = None
    context: int | None = None


GPT2 = Entry("gpt2", "hub", "openai-community/gpt2", 549, "gpt", 124_439_808, 1024)
SMOLLM2_BASE = "HuggingFaceTB/SmolLM2-135M"
SMOLLM2 = f"{SMOLLM2_BASE}-Instruct"
ON_THE_HUB = (
    GPT2,
    Entry("distilgpt2", "hub", "distilbert/distilgpt2", 354, "gpt", 81_912_576, 1024),
    Entry("gpt2-medium", "hub", "openai-community/gpt2-medium", 1521, "gpt", 354_823_168, 1024),
    Entry(SMOLLM2, "hub", SMOLLM2, 272, "llama", 134_515_008, 8192),
    Entry(SMOLLM2_BASE, "hub", SMOLLM2_BASE, 272, "llama", 134_515_008, 8192),
)


def home() -> Path:
    """Where everything that the user makes is kept."""
    return Path(os.environ.get("GPTWALK_HOME") or user_data_path("gptwalk")).expanduser()


def user_models() -> Path:
    return home() / "models"


def entries() -> dict[str, Entry]:
    """Every model that can be asked for by name.

    A user's model keeps its name when a later release bundles another of that name.
    """
    found = [*_saved_in(BUNDLED, "bundled"), *ON_THE_HUB, *_saved_in(user_models(), "user")]
    reserved = {DEFAULT_MODEL, *(entry.name for entry in ON_THE_HUB)}
    return {
        entry.name: entry
        for entry in sorted(found, key=lambda entry: not entry.name.startswith(DEFAULT_MODEL))
        if entry.source != "user" or entry.name not in reserved
    }


def snapshot(name: str) -> Entry | None:
    """The model as it was at one step of a run of the Train view. These are not listed."""
    run, _, step = name.rpartition("@")
    if not (step.isdecimal() and (entry := entries().get(run))):
        return None
    saved = _saved_in(Path(entry.location) / SNAPSHOTS, "user")
    return next((replace(each, name=name) for each in saved if each.name == step), None)


def run_of(entry: Entry) -> Entry:
    """For a snapshot, the run that it is from. For any other model, itself."""
    folder = Path(entry.location).parent
    if folder.name != SNAPSHOTS or "@" not in entry.name:
        return entry
    return replace(entry, name=entry.name.rpartition("@")[0], location=str(folder.parent))


def base_of(name: str) -> str | None:
    """What the model that this one was tuned from would be called."""
    return found[1] if (found := _TUNED.fullmatch(name)) else None


def resolve(spec: str) -> Entry:
    """A name, a path or a Hugging Face id. Never give this a request's text: it opens paths."""
    known = entries()
    if readable(spec) in known:
        return known[readable(spec)]
    if kept := snapshot(spec):
        return kept
    path = Path(spec).expanduser()
    if spec and path.exists():
        path = path.resolve() if path.is_dir() else path.absolute()
        if path.is_file() and (path.suffix == ".json" or _is_part_of_ours(path)):
            path = path.parent.resolve()
        return Entry(readable(path.name), "path", str(path))
    if is_hub_id(spec) and not path.parent.is_dir() and path.suffix not in SUFFIXES:
        return Entry(spec, "hub", spec)
    raise NotFoundError(
        f"There is no model or folder called {spec!r}. The models here are {', '.join(known)}.",
        code="model_not_found",
        param="model",
    )


def is_hub_id(spec: str) -> bool:
    return bool(_HUB_ID.fullmatch(spec))


def _is_part_of_ours(file: Path) -> bool:
    return file.suffix == ".safetensors" and file.with_name(MANIFEST).exists()


def _saved_in(folder: Path, source: Literal["bundled", "user"]) -> list[Entry]:
    folders = sorted(manifest.parent for manifest in folder.glob(f"*/{MANIFEST}"))
    return [Entry(readable(each.name), source, str(each)) for each in folders]
