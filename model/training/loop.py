"""The training loop. It prints nothing and saves nothing: whoever iterates over it does.

All that is random in a step comes from the seed and the step's number, so a run can be picked
up anywhere without the state of any generator.
"""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from gptwalk.model.assembly.devices import pick_device
from gptwalk.model.assembly.language_model import LanguageModel
from gptwalk.model.base.errors import UserError
from gptwalk.model.training import start
from gptwalk.model.training.corpus import Corpus
from gptwalk.model.training.loss import mean_loss
from gptwalk.model.training.optimiser import Optimiser, rate_share
from gptwalk.model.training.precision import pick_precision
from gptwalk.model.training.predictor import Predictor
from gptwalk.model.training.recipe import Recipe
from gptwalk.model.training.step import train_step

_NOISE_FADES_OVER = 0.2  # the last share of a run, so that it ends on clean text
_CHECKING_SHARE = 0.25  # of a time budget, at most: a large model's checks could use it all


@dataclass(frozen=True)
class Progress:
    step: int = 0  # steps taken
    done: float = 0.0  # the share of the schedule behind us
    seconds: float = 0.0
    train_loss: float | None = None  # on the last batch
    validation_loss: float | None = None  # only if it was checked at this step

    @property
    def seconds_left(self) -> float | None:
        return self.seconds * (1 - self.done) / self.done if self.done else None


class DivergedError(UserError):
    def __init__(self, step: int, recipe: Recipe, advice: str = "") -> None:
        rates = f"--learning-rate {recipe.learning_rate / 10:g}"
        if recipe.optimiser == "muon":
            rates += f" --muon-rate {recipe.muon_rate / 10:g}"
        super().__init__(
            f"The loss stopped being a finite number at step {step:,}, which usually means that "
            f"the learning rate is too high. Try {rates}, or --precision float32. {advice}".strip(),
            code="diverged",
        )
        self.step = step


class Trainer:
    def __init__(
        self,
        corpus: Corpus,
        recipe: Recipe,
        device: str = "auto",
        base: LanguageModel | None = None,
        clock: Callable[[], float] = time.perf_counter,
    ) -> None:
        """`base` is a model to fine-tune, which is copied. Its tokenizer encoded `corpus`."""
        self.corpus, self.recipe = corpus, recipe
        self.window = min(recipe.window or recipe.context, (base or recipe).context, recipe.context)
        corpus.require(self.window)
        size, self.device = corpus.tokenizer.size, pick_device(device)
        with _explaining_memory():
            if base:
                self.network = start.copied(base.listed, size, recipe.dropout)
            else:
                self.network = start.fresh(recipe, size)
            self.network.to(self.device).eval()
        self.dtype = pick_precision(recipe.precision, self.device)
        self.optimiser = Optimiser(self.network, recipe, self.dtype)
        self.predict = Predictor(self.network, self.dtype, self.optimiser.scaler)
        self.progress = Progress()
        self._template = base.chat_template if base else None
        self._clock = clock
        self._stopping = False
        self._checked_at = self._check_seconds = 0.0

    @property
    def model(self) -> LanguageModel:
        """The live weights, fit to sample or save between one report and the next."""
        return LanguageModel(self.network, self.corpus.tokenizer, chat_template=self._template)

    @property
    def hardware(self) -> str:
        return f"{self.device.type} in {str(self.dtype).removeprefix('torch.')}"

    def run(self) -> Iterator[Progress]:
        """Report the start and then every step. Step 0 and the last report are always checked.

        The time between reports counts against a budget in seconds.
        """
        began = self._clock() - self.progress.seconds
        if not self.progress.step:
            self.progress = Progress(validation_loss=self._check(0))
        yield self.progress
        while self.progress.done < 1 and not self._stopping:
            before, step = self.progress, self.progress.step + 1
            with _explaining_memory():
                loss = self._finite(self._learn(), step)
            seconds = self._clock() - began
            done = self._done(step, seconds)
            due = self._check_is_due(before.done, done)
            self.progress = Progress(step, done, seconds, loss, self._check(step) if due else None)
            yield self.progress
        if self.progress.validation_loss is None:
            self.progress = replace(self.progress, validation_loss=self._check(self.progress.step))
            yield self.progress

    def stop(self) -> None:
        """End `run` after the step in hand. Safe from a signal handler or another thread."""
        self._stopping = True

    def state(self) -> dict[str, Any]:
        """What a run needs, besides its weights, to go on as if it had never paused."""
        return {"progress": vars(self.progress), "optimiser": self.optimiser.state()}

    def restore(self, state: dict[str, Any]) -> None:
        self.progress = Progress(**state["progress"])
        self.optimiser.restore(state["optimiser"])

    def _learn(self) -> float:
        recipe, step, done = self.recipe, self.progress.step, self.progress.done
        dice = np.random.default_rng([recipe.seed, step])
        batch = self.corpus.batch(recipe.batch, self.window, dice).to(self.device)
        noise = recipe.noise * min(1.0, (1 - done) / _NOISE_FADES_OVER)

        def predict(x: Tensor) -> Tensor:
            return self.predict(_corrupted(x, noise, self.corpus.tokenizer.size, dice))

        if recipe.dropout:  # it draws from torch's global generator
            torch.manual_seed(int(dice.integers(2**32)))
        self.optimiser.set_rate(rate_share(recipe, step, done))
        self.network.train(recipe.dropout > 0)
        try:
            with torch.enable_grad():
                return train_step(batch, predict, self.optimiser).item()
        finally:
            self.network.eval()

    def _done(self, step: int, seconds: float) -> float:
        if self.recipe.seconds is None:
            return step / self.recipe.steps
        return min(1.0, (seconds + self._check_seconds) / self.recipe.seconds)

    def _check_is_due(self, before: float, done: float) -> bool:
        if self.recipe.seconds and done < 1:
            since = self._clock() - self._checked_at
            if self._check_seconds > _CHECKING_SHARE * since:
                return False
        return int(done * self.recipe.checks) > int(before * self.recipe.checks)

    def _check(self, step: int) -> float:
        began = self._clock()
        loss = mean_loss(
            self.predict, self.corpus.validation, self.window, self.recipe.check_tokens
        )
        self._checked_at = self._clock()
        self._check_seconds = self._checked_at - began
        return self._finite(loss, step)

    def _finite(self, loss: float, step: int) -> float:
        if not math.isfinite(loss):
            raise DivergedError(step, self.recipe)
        return loss


@contextmanager
def _explaining_memory() -> Iterator[None]:
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        # torch has a class for a full GPU, but on other devices only its words tell.
        if isinstance(error, RuntimeError) and "memory" not in str(error):
            raise
        raise UserError(
            "There is not enough memory for this run. Lower --batch, --context or --width.",
            code="out_of_memory",
        ) from error


def _corrupted(x: Tensor, share: float, vocab_size: int, dice: np.random.Generator) -> Tensor:
    """A few inputs replaced at random, which makes the text harder to learn by heart."""
    if not share:
        return x
    hit = torch.from_numpy(dice.random(x.shape) < share).to(x.device)
    others = torch.from_numpy(dice.integers(vocab_size, size=x.shape)).to(x.device)
    return torch.where(hit, others, x)
