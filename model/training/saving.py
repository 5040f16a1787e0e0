"""A run that keeps its work on disk: the best model so far, snapshots, and a way to resume."""

import math
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import torch
from pydantic import JsonValue

from gptwalk.model.base.atomic import write_atomically
from gptwalk.model.base.errors import DiskError
from gptwalk.model.formats import native
from gptwalk.model.formats.layout import MANIFEST
from gptwalk.model.library import destination
from gptwalk.model.library.destination import RESUME_FILE
from gptwalk.model.training import resuming
from gptwalk.model.training.loop import DivergedError, Progress, Trainer
from gptwalk.model.training.loss import text_loss
from gptwalk.model.training.recipe import Shape
from gptwalk.model.training.resuming import Plan

_SAVE_EVERY = 30.0  # seconds, between checks
_SAVING_SHARE = 0.05  # of the time, at most: a large model's resume file is slow to write
_CHEAP = 5 * 10**10  # parameters × tokens that a CPU scores in a second or two


def snapshot_folder(folder: Path, label: str) -> Path:
    return folder.with_name(f"{folder.name}-{label}")


def run_and_save(trainer: Trainer, plan: Plan, folder: Path) -> Iterator[Progress]:
    """`trainer.run()`, saved as it goes. Earlier models are replaced only once it has finished."""
    try:
        with destination.claimed(folder):
            place = _working_folder(trainer, plan, folder)
            yield from _Keeper(trainer, plan, place).run()
            if place != folder and trainer.progress.done >= 1:
                _replace(folder, place, plan)
    except DivergedError as error:
        if error.step == 0:
            raise
        if place == folder:
            kept = native.read_manifest(folder).card["steps"]
            advice = f"The last good model, from step {kept}, is kept; --overwrite replaces it."
        else:
            advice = "The model that it was to replace is unchanged."
        raise DivergedError(error.step, plan.recipe, advice) from None
    except OSError as error:
        raise DiskError(folder, error) from None


def _working_folder(trainer: Trainer, plan: Plan, folder: Path) -> Path:
    if trainer.progress.step:
        return destination.unfinished(folder)
    targets = [
        destination.unfinished(folder),
        *(snapshot_folder(folder, n) for n in plan.snapshots),
    ]
    taken = any((target / MANIFEST).exists() for target in targets)
    return destination.new_draft(folder) if taken else folder


def _replace(folder: Path, draft: Path, plan: Plan) -> None:
    """The model goes last, since forgetting its old run removes the drafts."""
    moves = [(snapshot_folder(draft, n), snapshot_folder(folder, n)) for n in plan.snapshots]
    for source, target in [*moves, (draft, folder)]:
        if (source / MANIFEST).exists():
            native.write(native.read(source), target, getattr(torch, plan.recipe.storage))
            destination.forget_run(target, keep=[Path(file).resolve() for file in plan.files])


class _Keeper:
    def __init__(self, trainer: Trainer, plan: Plan, folder: Path) -> None:
        self._trainer, self._plan, self._folder = trainer, plan, folder
        self._storage: torch.dtype = getattr(torch, plan.recipe.storage)
        self._best = math.inf
        self._saved_at, self._save_seconds = -math.inf, 0.0

    def run(self) -> Iterator[Progress]:
        if self._trainer.progress.step:
            # From the model itself, which may be newer than the resume file.
            best = native.read_manifest(self._folder).card.get("check_loss")
            self._best = best if isinstance(best, float) else math.inf
        else:
            (self._folder / RESUME_FILE).unlink(missing_ok=True)
        for progress in self._trainer.run():
            self._keep(progress)
            yield progress
        finished = self._trainer.progress.done >= 1
        if not finished:
            self._save_resume_file()
        self._measure(self._folder)
        if finished:
            for label, step in self._plan.snapshots.items():
                place = snapshot_folder(self._folder, label)
                if step <= self._trainer.progress.step and (place / MANIFEST).exists():
                    self._measure(place)
            (self._folder / RESUME_FILE).unlink(missing_ok=True)

    def _keep(self, progress: Progress) -> None:
        loss = progress.validation_loss
        if loss is not None and loss < self._best:
            self._best = loss
            self._write(self._folder, progress)
        for label, step in self._plan.snapshots.items():
            if step == progress.step:
                self._write(snapshot_folder(self._folder, label), progress, snapshot=True)
        since = time.monotonic() - self._saved_at
        due = loss is not None or since > _SAVE_EVERY
        if due and since * _SAVING_SHARE > self._save_seconds:
            self._save_resume_file()

    def _save_resume_file(self) -> None:
        began = time.monotonic()
        # A step's loss is measured before its update, so the weights may have just blown up.
        if all(weight.isfinite().all() for weight in self._trainer.network.parameters()):
            resuming.write(self._folder, self._plan, self._trainer)
        self._saved_at = time.monotonic()
        self._save_seconds = self._saved_at - began

    def _write(self, folder: Path, progress: Progress, snapshot: bool = False) -> None:
        trainer, base = self._trainer, self._plan.base
        story = f"{base} fine-tuned on" if base else "Trained on"
        story = f"{story} {trainer.corpus.name}"
        if snapshot:
            story = f"{story} for only {progress.step:,} steps"
        card: dict[str, JsonValue] = {
            "description": story
            if progress.step
            else f"{base or 'Random weights'}, before training",
            "validation_loss": progress.validation_loss,
            "check_loss": progress.validation_loss,
            "steps": progress.step,
            "seconds": round(progress.seconds, 1),
            "text": trainer.corpus.name,
            "text_tokens": len(trainer.corpus.ids),
            "base": base,
            "trained_with": trainer.hardware,
            "recipe": trainer.recipe.model_dump(exclude=set(Shape.model_fields) if base else None),
        }
        native.write(replace(trainer.model, card=card), folder, self._storage)

    def _measure(self, folder: Path) -> None:
        """Put on the card the loss of the weights as stored, as `gptwalk eval` would find it.

        Where all the validation text would be slow beside the run itself, a sample stands in.
        """
        trainer, model = self._trainer, native.read(folder)
        model.network.to(trainer.device)
        ids, recipe = trainer.corpus.validation, trainer.recipe
        limit = max(recipe.check_tokens, _CHEAP // model.parameter_count)
        if trainer.progress.done >= 1 and recipe.seconds is None:  # nobody is in a hurry
            limit = max(limit, trainer.progress.step * recipe.batch * trainer.window // 4)
        measured: dict[str, JsonValue] = {
            "validation_loss": round(text_loss(model, ids, limit), 4),
            "validation_sampled": limit < len(ids) - 1,
        }
        manifest = native.read_manifest(folder)
        manifest.card |= measured
        write_atomically(folder / MANIFEST, f"{manifest.model_dump_json(indent=2)}\n".encode())
