"""The process that trains for the page: `python -m gptwalk.server.training.process DEVICE`.

It starts ahead of time, and waits for a line of JSON that names its run's folder. It stops, and
saves, when its standard input closes: that is Stop, and also the server's death.
"""

import json
import os
import signal
import sys
import threading
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
import torch._dynamo  # the optimiser would import it later, while the user waits
from pydantic import JsonValue

from gptwalk.model.base.errors import DiskError, UserError
from gptwalk.model.formats import native
from gptwalk.model.library.catalog import SNAPSHOTS
from gptwalk.model.library.destination import TEXT_FILE
from gptwalk.model.parts.settings import Settings
from gptwalk.model.sampling import generate
from gptwalk.model.text.pieces import pieces
from gptwalk.model.tracing.tracer import Tracer
from gptwalk.model.training.corpus import encode
from gptwalk.model.training.loop import Progress, Trainer
from gptwalk.model.training.loss import bigram_loss, mean_loss, uniform_loss
from gptwalk.model.training.resuming import Plan
from gptwalk.model.training.saving import run_and_save
from gptwalk.model.training.texts import from_files
from gptwalk.server.training import history

_SNAPSHOTS = 14
_PROBE = 20  # tokens
_SAMPLE = 200  # tokens
_SAMPLING = Settings(temperature=0.8, seed=0)  # the same dice each time, so only the model changes


def snapshot_steps(steps: int) -> set[int]:
    """Closer together at first, when most changes."""
    return set((np.linspace(0, 1, _SNAPSHOTS) ** 2.2 * steps).round().astype(int).tolist())


def train(folder: Path, device: str) -> history.Ended:
    (asked, _), path = history.opening(folder), folder / TEXT_FILE
    corpus = encode(replace(from_files([path]), name=asked.text))
    trainer = Trainer(corpus, asked.recipe, device)
    probe = corpus.validation[: min(_PROBE, trainer.window)].tolist()
    began = history.Began(
        characters=len(corpus.ids),
        vocab_size=corpus.tokenizer.size,
        parameters=trainer.model.parameter_count,
        uniform_loss=uniform_loss(corpus),
        bigram_loss=bigram_loss(corpus),
        probe=pieces(corpus.tokenizer, probe),
    )
    history.append(folder, began)
    threading.Thread(target=_stop_when_told, args=(trainer,), daemon=True).start()
    wanted = snapshot_steps(asked.recipe.steps)
    for progress in run_and_save(trainer, Plan(recipe=asked.recipe, files=(str(path),)), folder):
        _record(trainer, progress, folder, probe if progress.step in wanted else None)
    if trainer.progress.step not in wanted:
        _record(trainer, trainer.progress, folder, probe)
    return history.Ended(how="finished" if trainer.progress.done >= 1 else "stopped")


def _stop_when_told(trainer: Trainer) -> None:
    os.read(sys.stdin.fileno(), 1)
    trainer.stop()


def _record(trainer: Trainer, progress: Progress, folder: Path, probe: list[int] | None) -> None:
    """With a probe, keeps a snapshot too."""
    loss, step = progress.validation_loss, progress.step
    if probe and loss is None:
        limit = trainer.recipe.check_tokens
        loss = mean_loss(trainer.predict, trainer.corpus.validation, trainer.window, limit)
    stepped = history.Stepped(
        step=step, seconds=progress.seconds, train_loss=progress.train_loss, validation_loss=loss
    )
    history.append(folder, stepped)
    if not probe:
        return
    story = f"Trained on {trainer.corpus.name} for {step:,} steps"
    card: dict[str, JsonValue] = {"description": story, "validation_loss": loss, "steps": step}
    model = replace(trainer.model, card=card)
    native.write(model, folder / SNAPSHOTS / str(step))
    forward = Tracer(model).trace(probe).forward
    layers = [
        forward.value(forward.program.at("attention weights", n))
        for n in range(forward.program.layers)
    ]
    attention = [
        [[row[: n + 1] for n, row in enumerate(head)] for head in heads]
        for heads in (weights.double().round(decimals=4).tolist() for weights in layers)
    ]
    sample = generate(model, "", _SAMPLE, _SAMPLING)[1:]  # less the start token
    history.append(folder, history.Snapshot(step=step, sample=sample, attention=attention))


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C ends the server, and that ends this
    torch.set_num_threads(max(1, torch.get_num_threads() - 1))  # one core is left for the page
    if not (order := sys.stdin.readline()):
        os._exit(0)
    folder = Path(json.loads(order))
    try:
        ended = train(folder, sys.argv[1])
    except UserError as error:
        ended = history.Ended(how="failed", message=str(error))
    except OSError as error:
        ended = history.Ended(how="failed", message=str(DiskError(folder, error)))
    with suppress(OSError):  # the server then says that the run was cut short
        history.append(folder, ended)
    os._exit(0)  # all is saved, and the next run should not wait while torch tidies up


if __name__ == "__main__":
    main()
