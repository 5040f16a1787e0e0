"""The one file from which an unfinished run continues."""

import io
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from pydantic import BaseModel
from torch import Tensor

from gptwalk.model.base.atomic import write_atomically
from gptwalk.model.base.errors import UserError
from gptwalk.model.formats import native
from gptwalk.model.formats.layout import MANIFEST
from gptwalk.model.library.destination import RESUME_FILE, unfinished
from gptwalk.model.training.corpus import encode
from gptwalk.model.training.loop import Trainer
from gptwalk.model.training.recipe import Recipe
from gptwalk.model.training.texts import DEFAULT_ENCODING, Text

VERSION = 1


class Plan(BaseModel, frozen=True):
    """What was asked for, so that `--resume` needs only the name."""

    recipe: Recipe
    files: tuple[str, ...] = ()  # absolute paths; with none, a built-in text
    encoding: str = DEFAULT_ENCODING
    python_docs: bool = False
    base: str | None = None  # the name of the model that is being fine-tuned
    snapshots: dict[str, int] = {}  # a label, and the step at which to keep a copy


@dataclass(frozen=True)
class Paused:
    folder: Path
    plan: Plan
    fingerprint: str
    weights: dict[str, Tensor]
    state: dict[str, Any]

    def trainer(self, text: Text, device: str = "auto") -> Trainer:
        best = native.read(self.folder)  # for its shape and its tokenizer
        corpus = encode(text, best.tokenizer)
        if corpus.fingerprint != self.fingerprint:
            raise UserError(
                f"The text of {text.name} is not the text that this run began with. Name the "
                f"original files, or train on from this model with --init {self.folder}.",
                param="resume",
            )
        trainer = Trainer(corpus, self.plan.recipe, device, best)
        trainer.network.load_state_dict(self.weights)
        trainer.restore(self.state)
        return trainer


def write(folder: Path, plan: Plan, trainer: Trainer) -> None:
    contents = {
        "version": VERSION,
        "plan": plan.model_dump(),
        "fingerprint": trainer.corpus.fingerprint,
        "weights": trainer.network.state_dict(),
        "state": trainer.state(),
    }
    buffer = io.BytesIO()
    torch.save(contents, buffer)
    write_atomically(folder / RESUME_FILE, buffer.getvalue())


def read(folder: Path) -> Paused:
    path = unfinished(folder) / RESUME_FILE
    if not path.is_file():
        advice = (
            "Its run has ended. To train it further, use --init and a new name."
            if (folder / MANIFEST).exists()
            else "Check the name, or leave out --resume to start one."
        )
        raise UserError(f"There is no unfinished run in {folder}. {advice}", param="resume")
    try:
        saved = torch.load(path, map_location="cpu", weights_only=True)
        if (version := saved["version"]) == VERSION:
            plan = Plan.model_validate(saved["plan"])
            return Paused(
                path.parent, plan, *(saved[key] for key in ("fingerprint", "weights", "state"))
            )
    except Exception as error:  # a damaged archive can raise almost anything
        raise UserError(
            f"{path} is damaged, so the run cannot continue. Its best model is separate: "
            "train on from that with --init, or start again with --overwrite.",
            code="bad_checkpoint",
        ) from error
    raise UserError(
        f"{path} has format version {version}, and this gptwalk reads version {VERSION}. "
        "Upgrade gptwalk.",
        code="unsupported_model",
    )
