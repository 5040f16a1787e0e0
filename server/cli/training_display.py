"""A training run in the terminal: a progress bar, losses, samples, and Ctrl-C."""

import shlex
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import fmean

import typer
from rich import progress as bars
from rich.console import Console

from gptwalk.model.formats import native
from gptwalk.model.library.destination import unfinished
from gptwalk.model.parts.settings import Settings
from gptwalk.model.sampling import generate
from gptwalk.model.training.loop import Progress, Trainer
from gptwalk.model.training.resuming import Plan
from gptwalk.model.training.saving import run_and_save
from gptwalk.server.cli import INTERRUPTED

_SAMPLE_LENGTH = {"words": 14, "characters": 60, "tokens": 16}
_SAMPLING_SHARE = 0.05  # of the time, at most
_SETTINGS = Settings(temperature=0.8, seed=0)


def watch(trainer: Trainer, plan: Plan, folder: Path, spec: str) -> None:
    """Run to the end, or until Ctrl-C. `spec` is how the user will ask for the model."""
    console = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
    console.print(_introduction(trainer))
    sampler, losses = _Sampler(), []
    with _stopping_on_signals(trainer), _bar(console) as bar:
        task = bar.add_task("", total=1)
        for progress in run_and_save(trainer, plan, folder):
            bar.update(task, completed=progress.done, description=_status(progress))
            if progress.train_loss is not None:
                losses.append(progress.train_loss)
            if progress.validation_loss is not None:
                console.print(_check_line(progress, losses) + sampler.sample(trainer))
                losses.clear()
    place = unfinished(folder)
    card = native.read_manifest(place).card
    part = "a sample of the last 10%" if card["validation_sampled"] else "the last 10%"
    console.print(f"Saved the best model, from step {card['steps']}, in {place}")
    console.print(f"Its validation loss is {card['validation_loss']:.4f}, over {part} of the text.")
    if place != folder:
        console.print("The model that it will replace stays as it is until this run has finished.")
    if trainer.progress.done < 1:
        console.print(f"Stopped at step {trainer.progress.step}. To continue, add --resume.")
        raise typer.Exit(INTERRUPTED)
    console.print(f"Walk through it with: gptwalk serve --model {shlex.quote(spec)}")


def _introduction(trainer: Trainer) -> str:
    corpus, step = trainer.corpus, trainer.progress.step
    return (
        f"{f'Resuming from step {step}:' if step else 'Training'} "
        f"{trainer.model.parameter_count:,} parameters on {corpus.name} "
        f"({len(corpus.ids):,} {corpus.unit}, a vocabulary of {corpus.tokenizer.size:,}), "
        f"on {trainer.hardware}."
    )


def _bar(console: Console) -> bars.Progress:
    columns = (bars.BarColumn(), bars.TaskProgressColumn(), bars.TextColumn("{task.description}"))
    return bars.Progress(*columns, console=console, transient=True, refresh_per_second=4)


def _status(progress: Progress) -> str:
    if progress.train_loss is None:
        return "starting"
    return f"step {progress.step}  loss {progress.train_loss:.3f}  {_left(progress)} left"


def _check_line(progress: Progress, losses: list[float]) -> str:
    train = f"{fmean(losses):.3f}" if losses else "-"
    return (
        f"step {progress.step:>5}  train {train:>5}  validation {progress.validation_loss:.3f}  "
        f"{_left(progress):>5} left"
    )


def _left(progress: Progress) -> str:
    if progress.seconds_left is None:
        return "-"
    minutes, seconds = divmod(round(progress.seconds_left), 60)
    hours, minutes = divmod(minutes, 60)
    return f"{hours}:{minutes:02}:{seconds:02}" if hours else f"{minutes}:{seconds:02}"


class _Sampler:
    """Writes a line of text, but not so often that it holds the run up."""

    def __init__(self) -> None:
        self._next = 0.0

    def sample(self, trainer: Trainer) -> str:
        if (began := time.monotonic()) < self._next:
            return ""
        text = generate(trainer.model, "", _SAMPLE_LENGTH[trainer.corpus.unit], _SETTINGS)
        self._next = began + (time.monotonic() - began) / _SAMPLING_SHARE
        return f"  {text!r}"  # quoted, so that no control character reaches the terminal


@contextmanager
def _stopping_on_signals(trainer: Trainer) -> Iterator[None]:
    """The first Ctrl-C finishes the step and saves. A second one quits at once."""
    usual = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}

    def restore() -> None:
        for number, handler in usual.items():
            signal.signal(number, handler)

    def stop(*_: object) -> None:
        trainer.stop()
        restore()

    for number in usual:
        signal.signal(number, stop)
    try:
        yield
    finally:
        restore()
