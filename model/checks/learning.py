"""Checks on one step of training: what the loss is given, and which weights it can change."""

import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.optim import Optimizer
from torch.overrides import TorchFunctionMode

from gptwalk.model.base.places import Place, caller
from gptwalk.model.checks.findings import Evidence, Finding

_ROUTING = ("Topk", "IndexPut", "IndexAdd", "MaskedScatter")  # as autograd names them
_LOSSES = (functional.cross_entropy, functional.nll_loss)
_LISTED = 6
# The lines that were running when a parameter was made, each with the id of its `self`.
Birth = Sequence[tuple[Place, int]]


@dataclass(frozen=True, eq=False)
class Loss:
    place: Place
    scores: Tensor
    targets: Tensor
    wants_logits: bool
    softmax: Place | None  # the last that ran before it


class LossWatch(TorchFunctionMode):
    """Notes the latest call of a loss."""

    loss: Loss | None = None
    _softmax: Place | None = None

    def __torch_function__(
        self,
        func: Callable[..., Any],
        types: Sequence[type],
        args: tuple[Any, ...] = (),
        kwargs: Mapping[str, Any] | None = None,
    ) -> Any:
        if getattr(func, "__name__", "") == "softmax":
            self._softmax = caller(sys._getframe())
        elif func in _LOSSES and args[0].requires_grad and (place := caller(sys._getframe())):
            wants_logits = func is functional.cross_entropy
            self.loss = Loss(place, args[0].detach(), args[1], wants_logits, self._softmax)
        return func(*args, **kwargs or {})


def check_loss(loss: Loss, ids: Tensor) -> Iterator[Finding]:
    """`ids` are those that the model was given for this loss."""
    sums = loss.scores.float().sum(min(1, loss.scores.ndim - 1)).flatten()
    if loss.scores.min() >= 0 and (sums - 1).abs().max() < 0.02:
        wanted = "logits, and applies a softmax itself" if loss.wants_logits else "their logs"
        yield Finding(
            "probabilities",
            loss.softmax or loss.place,
            "The loss is given probabilities",
            f"The loss on line {loss.place.line} wants {wanted}, so it can hardly fall. "
            "Keep this softmax for sampling, and give the loss "
            f"{'the logits' if loss.wants_logits else 'a log_softmax'}.",
            Evidence(
                "No number given to the loss is below 0. The sums of its first rows:",
                [(f"row {n}", each) for n, each in enumerate(sums[:_LISTED].tolist())],
            ),
        )
    matches = _matches(torch.atleast_2d(ids), loss.targets)
    wrong = [shift for shift, share in matches.items() if share == 1]
    if wrong and 1 not in wrong:
        what = "the very token that it reads" if wrong[0] == 0 else "the wrong token of the text"
        yield Finding(
            "targets",
            loss.place,
            "The targets are not shifted by one",
            f"Each position is asked to predict {what}. Its target must be the next token, "
            "as in y = data[i + 1 : i + T + 1].",
            Evidence(
                "The share of the targets that equal the input:",
                [(f"{shift:+d} places on", share) for shift, share in sorted(matches.items())],
            ),
        )


def _matches(ids: Tensor, targets: Tensor) -> dict[int, float]:
    """For each shift, the share of the targets that are the ids that far on."""
    found: dict[int, float] = {}
    batch, length = ids.shape
    if targets.is_floating_point():
        return found
    if targets.numel() == batch * (length - 1):  # the model drops its last logits, or its first
        targets = targets.reshape(batch, -1)
        return {shift: _share(targets, ids[:, shift:][:, : length - 1]) for shift in (0, 1)}
    if targets.numel() == ids.numel():
        turns = [(ids, targets.reshape(ids.shape))]
        turns += [(ids.T, targets.reshape(ids.shape).T)] * (batch > 2)  # a batch may lie sideways
        for shift in (0, 1, 2, -1):
            ahead, behind = max(shift, 0), max(-shift, 0)
            found[shift] = max(
                _share(y[:, behind : y.shape[1] - ahead], x[:, ahead : x.shape[1] - behind])
                for x, y in turns
            )
    return found


def _share(targets: Tensor, ids: Tensor) -> float:
    counted = targets >= 0
    return float((targets == ids.to(targets))[counted].float().mean()) if counted.sum() > 3 else 0


def check_weights(
    model: nn.Module,
    results: Iterable[Tensor],
    optimisers: Sequence[Optimizer],
    born: Mapping[Tensor, Birth],
) -> Iterator[Finding]:
    """`results` lead to the loss."""
    reached, is_routed = _reached(results)
    given = {id(p) for each in optimisers for group in each.param_groups for p in group["params"]}
    names = {id(each): name for name, each in model.named_parameters()}
    modules = {id(each) for each in model.modules()}
    by_line: defaultdict[Place, list[Tensor]] = defaultdict(list)
    for each in {**{id(p): p for p in model.parameters()}, **reached}.values():
        if each.requires_grad and each in born:
            # For a module that the model does not list, the line that failed to list it.
            listed = (place for place, maker in born[each] if maker in modules)
            by_line[next(listed, born[each][0][0])].append(each)
    unseen, unreached = [], []
    for place, made in by_line.items():
        if lost := [p for p in made if optimisers and id(p) in reached and id(p) not in given]:
            unseen.append((place, lost))
        idle = [p for p in made if id(p) not in reached]
        if idle and not (is_routed and len(idle) < len(made)):  # an expert may only be resting
            unreached.append((place, idle))

    def evidence(lost: list[Tensor]) -> Evidence:
        listed = [(names.get(id(p), f"unlisted {[*p.shape]}"), p.numel()) for p in lost[:_LISTED]]
        return Evidence("The numbers that will never change, in the first few tensors:", listed)

    if lost := [p for _, some in unseen for p in some]:
        is_hidden = id(lost[0]) not in names
        advice = (
            "`model.parameters()` cannot find modules in a plain list or dict: use `nn.ModuleList`."
            if is_hidden
            else "Give it all of `model.parameters()`."
        )
        count = sum(p.numel() for p in lost)
        sentence = f"{count:,} parameters, the first of them made here, never learn. {advice}"
        title = "The optimiser never sees some parameters"
        yield Finding("optimiser", unseen[0][0], title, sentence, evidence(lost))
    if lost := [p for _, some in unreached for p in some]:
        sentence = (
            f"{sum(p.numel() for p in lost):,} parameters never learn, starting with "
            f"{names.get(id(lost[0]))}, which is made here. Either nothing uses them, or their "
            "result is dropped or detached on its way to the loss."
        )
        title = "No gradient reaches some parameters"
        yield Finding("gradient", unreached[0][0], title, sentence, evidence(lost))


def _reached(results: Iterable[Tensor]) -> tuple[dict[int, Tensor], bool]:
    """The weights that a backward pass would reach, and whether tokens were routed on the way."""
    seen: set[Any] = {each.grad_fn for each in results} - {None}
    waiting = [*seen]
    while waiting:
        earlier = {node for node, _ in waiting.pop().next_functions if node} - seen
        seen |= earlier
        waiting += earlier
    weights = {id(node.variable): node.variable for node in seen if hasattr(node, "variable")}
    return weights, any(node.name().startswith(_ROUTING) for node in seen)
