"""One step of learning. All training runs this one function.

A batch is B windows of T + 1 tokens. Precision, noise, clipping and the learning rate live
inside `predict` and `optimiser`.
"""

from collections.abc import Callable
from typing import Protocol

from torch import Tensor

from gptwalk.model.training.loss import cross_entropy

Predict = Callable[[Tensor], Tensor]  # ids (B, T) -> logits (B, T, V)


class Steps(Protocol):
    def step(self) -> object: ...

    def zero_grad(self) -> None: ...


def train_step(batch: Tensor, predict: Predict, optimiser: Steps) -> Tensor:
    """Nudge every weight so that the true next tokens become likelier."""
    x = batch[:, :-1]
    y = batch[:, 1:]
    logits = predict(x)
    losses = cross_entropy(logits, y)
    loss = losses.mean()
    loss.backward()
    optimiser.step()
    optimiser.zero_grad()
    return loss
