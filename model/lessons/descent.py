"""One real `train_step`, run with hooks on a copy of a model, for the page to walk through."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from gptwalk.model.assembly.language_model import LanguageModel, Prompt
from gptwalk.model.assembly.networks import Network, assemble
from gptwalk.model.attention import attention
from gptwalk.model.base.errors import UserError
from gptwalk.model.lessons.tables import TRAIN_STEP
from gptwalk.model.text.pieces import Piece, piece
from gptwalk.model.tracing.listed_program import ListedProgram
from gptwalk.model.tracing.listing import Kind
from gptwalk.model.tracing.tables import LOGITS
from gptwalk.model.training.corpus import windows_at
from gptwalk.model.training.loss import cross_entropy

ROWS, WINDOW = 4, 8  # of the batch
PATCH = (6, 8)  # the part of each matrix that is kept
_KINDS = {placed.step.name: placed.step.kind for placed in TRAIN_STEP.placed()}
_GUESSES = 5
_AIM = 0.1  # the share of the loss that the step would remove if the slope held all the way


@dataclass(frozen=True)
class Target:
    """One position of the batch."""

    guesses: list[tuple[Piece, float]]  # the likeliest next tokens, with their probabilities
    loss: float
    loss_after: float  # once the weights have moved


@dataclass(frozen=True)
class Matrix:
    """A learned matrix, and the patch of it around its steepest gradient."""

    name: str
    layer: int | None
    shape: tuple[int, ...]
    gradient_norm: float
    corner: tuple[int, int]
    before: list[list[float]]
    gradient: list[list[float]]
    after: list[list[float]]


@dataclass(frozen=True)
class Lesson:
    tokens: list[Piece]  # the text that the batch was cut from
    starts: list[int]
    window: int
    targets: list[list[Target]]  # (B, T)
    loss: float
    loss_after: float
    rate: float
    # The length of the gradient at each position, (B, T): in the stream before each block, in
    # the stream after the last, and in the logits.
    flow: list[list[list[float]]]
    matrices: list[Matrix]
    gradients_left: int  # weights that still hold a gradient at the end


@torch.inference_mode(False)
def teach(
    model: LanguageModel,
    prompt: Prompt,
    seed: int = 0,
    boost: float = 1.0,
    pause: Callable[[], None] = lambda: None,
) -> Lesson:
    """Plain gradient descent on windows of `prompt`. `boost` multiplies the learning rate."""
    ids = model.encode(prompt)[-model.context :]
    if len(ids) < 2:
        raise UserError(
            "Learning needs a token to read and one to predict. Type a longer prompt.",
            code="too_little_text",
            param="prompt",
        )
    window = min(WINDOW, len(ids) - 1)
    places = len(ids) - window
    starts = np.sort(np.random.default_rng(seed).choice(places, min(ROWS, places), replace=False))
    batch = windows_at(np.array(ids, np.uint32), starts, window).to(model.device)
    weights = {name: each.to_dense().clone() for name, each in model.listed.named_parameters()}
    run = _Run(assemble(model.listed.config, weights).requires_grad_(), boost, pause)
    with torch.enable_grad():
        TRAIN_STEP.bind(run.hook)(batch, run.predict, run.optimiser)
    with torch.no_grad():
        after = cross_entropy(run.predict(batch[:, :-1]), batch[:, 1:])
    seen, tokenizer = run.seen, model.tokenizer
    best = seen["predict"].detach().softmax(-1).topk(min(_GUESSES, tokenizer.size))

    def target(row: int, col: int) -> Target:
        tokens = [piece(tokenizer, token) for token in best.indices[row, col].tolist()]
        guesses = list(zip(tokens, best.values[row, col].tolist(), strict=True))
        return Target(guesses, seen["losses"][row, col].item(), after[row, col].item())

    return Lesson(
        tokens=[piece(tokenizer, token) for token in ids],
        starts=starts.tolist(),
        window=window,
        targets=[[target(row, col) for col in range(window)] for row in range(len(batch))],
        loss=seen["mean"].item(),
        loss_after=after.mean().item(),
        rate=run.optimiser.rate,
        flow=[each.grad.norm(dim=-1).tolist() for each in run.flow if each.grad is not None],
        matrices=run.matrices(),
        gradients_left=sum(weight.grad is not None for weight in run.network.parameters()),
    )


@dataclass
class _Descent:
    """The plainest optimiser. torch's own takes seconds to import, and a speaker would wait."""

    network: Network
    rate: float = 0.0

    @torch.no_grad()
    def step(self) -> None:
        for weight in self.network.parameters():
            assert weight.grad is not None
            weight.sub_(weight.grad, alpha=self.rate)

    def zero_grad(self) -> None:
        self.network.zero_grad()


class _Run:
    """What the listing is handed, and what its hooks keep."""

    def __init__(self, network: Network, boost: float, pause: Callable[[], None]) -> None:
        self.network, self._boost, self._pause = network, boost, pause
        self.optimiser = _Descent(network)
        self.seen: dict[Kind, Any] = {}
        self.flow: list[Tensor] = []
        self._program = ListedProgram(network)
        self._patches: dict[str, tuple[tuple[slice, slice], Tensor, Tensor, float]] = {}

    def predict(self, x: Tensor) -> Tensor:
        watched = {LOGITS.step, *(point.step for point in self._program.boundaries)}

        def watch(step: str, value: Tensor) -> Tensor:
            self._pause()
            if step in watched and value.requires_grad:
                value.retain_grad()
                self.flow.append(value)
            return value

        forward = self._program.forward.bind(watch)
        logits: Tensor = forward(self.network, x, torch.arange(x.shape[1]).to(x)[None], attention)
        return logits

    def hook(self, step: str, value: Any) -> Any:
        self.seen[_KINDS[step]] = value
        if _KINDS[step] == "backward":
            self._read_gradients()
        return value

    def matrices(self) -> list[Matrix]:
        found = []
        for name, (part, before, gradient, norm) in self._patches.items():
            weight, path = self.network.get_parameter(name), name.split(".")
            label, layer = (path[2], int(path[1])) if path[0] == "blocks" else (path[0], None)
            values = (patch.tolist() for patch in (before, gradient, weight[part]))
            corner = (part[0].start, part[1].start)
            found.append(Matrix(label, layer, tuple(weight.shape), norm, corner, *values))
        return found

    def _read_gradients(self) -> None:
        steepness = 0.0
        for name, weight in self.network.named_parameters():
            assert weight.grad is not None
            norm = weight.grad.norm().item()
            steepness += norm**2
            if weight.ndim == 2:
                part = _patch_around(weight.grad)
                before, gradient = weight.detach()[part].clone(), weight.grad[part].clone()
                self._patches[name] = (part, before, gradient, norm)
        # No one rate suits both a bigram and GPT-2, so the rate follows from the slope.
        rate = _AIM * self.seen["mean"].item() / (steepness or 1.0)
        self.optimiser.rate = float(f"{rate:.1g}") * self._boost


def _patch_around(gradient: Tensor) -> tuple[slice, slice]:
    row = int(gradient.norm(dim=1).argmax())
    centre = (row, int(gradient[row].abs().argmax()))
    rows, cols = (
        slice(start := max(0, min(at - size // 2, total - size)), start + size)
        for at, size, total in zip(centre, PATCH, gradient.shape, strict=True)
    )
    return rows, cols
