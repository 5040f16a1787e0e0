"""What a checkpoint holds, wherever its program put it: the weights, and the facts beside them."""

import math
from collections import deque
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import JsonValue
from torch import Tensor

from gptwalk.model.base.errors import CheckpointError
from gptwalk.model.formats import pickles
from gptwalk.model.formats.unpickling import StandIn
from gptwalk.model.formats.weights import Weights

_USUAL_KEYS = ("model", "model_state_dict", "state_dict")  # where scripts put the weights
_MOST_MODULES = 100_000  # a module can be made to contain itself
_UNMEASURED = 1e9  # nanoGPT's loss before its first check


@dataclass(frozen=True)
class Contents:
    path: Path
    weights: Weights
    facts: Mapping[str, Any]  # every other named value, the outermost of each name
    modules: list[StandIn]  # if the whole model was pickled

    def fact(self, *names: str) -> Any:
        return next((self.facts[name] for name in names if name in self.facts), None)

    def progress(self) -> dict[str, JsonValue]:
        """For the model's card."""
        loss, steps = self.fact("best_val_loss", "val_loss"), self.fact("iter_num", "step")
        if isinstance(loss, Tensor) and loss.numel() == 1:
            loss = loss.item()
        measured = isinstance(loss, float) and math.isfinite(loss) and loss < _UNMEASURED
        return {
            "validation_loss": round(loss, 4) if measured else None,
            "steps": steps if type(steps) is int else None,
        }


def read_contents(path: Path, settings: object = None) -> Contents:
    """`settings` is a config that was saved beside the file. The file's own facts come first."""
    saved = pickles.read_checkpoint(path)
    model = _model_in(saved, path)
    modules = dict(_modules(model, path)) if _is_module(model) else {}
    weights = pickles.state_dict(_tensors(modules) if modules else model, path)
    return Contents(path, weights, _facts(saved, settings), list(modules.values()))


def _is_module(value: object) -> bool:
    return isinstance(value, StandIn) and isinstance(value.get("_modules"), dict)


def _holds_weights(value: object) -> bool:
    return _is_module(value) or (
        isinstance(value, dict) and any(getattr(each, "ndim", 0) == 2 for each in value.values())
    )


def _model_in(saved: object, path: Path) -> Any:
    if isinstance(saved, list | tuple):
        saved = dict(enumerate(saved))
    if not isinstance(saved, dict) or _is_module(saved):
        return saved
    inside = [key for key, value in saved.items() if _holds_weights(value)]
    keys = [key for key in _USUAL_KEYS if key in inside][:1] or inside
    if len(keys) > 1:
        raise CheckpointError(
            f"{path.name} holds weights under both {keys[0]!r:.40} and {keys[1]!r:.40}. "
            "Save the one that you want under 'model'."
        )
    return saved[keys[0]] if keys else saved


def _modules(root: StandIn, path: Path) -> Iterator[tuple[str, StandIn]]:
    """In the order of `named_modules`, each with the prefix of its tensors' names."""
    waiting = [("", root)]
    for _ in range(_MOST_MODULES):
        if not waiting:
            return
        prefix, module = waiting.pop()
        yield prefix, module
        children = reversed(module["_modules"].items())
        waiting += [
            (f"{prefix}{name}."[-200:], each) for name, each in children if _is_module(each)
        ]
    raise CheckpointError(f"The model in {path.name} contains itself. {pickles.SAVE_AGAIN}")


def _tensors(modules: Mapping[str, StandIn]) -> dict[str, object]:
    return {
        f"{prefix}{name}": tensor
        for prefix, module in modules.items()
        for group in (module.get("_parameters"), module.get("_buffers"))
        if isinstance(group, dict)
        for name, tensor in group.items()
        if tensor is not None
    }


def _facts(*roots: object) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for root in roots:
        waiting, seen = deque([root]), set()
        while waiting:
            if isinstance(group := waiting.popleft(), dict) and id(group) not in seen:
                seen.add(id(group))
                for name, value in group.items():
                    # An optimiser has steps of its own, and a vocabulary has words.
                    if isinstance(name, str) and name not in ("state", "stoi"):
                        waiting.append(value)
                    if isinstance(name, str) and value is not None and not _is_module(value):
                        found.setdefault(name, value)
    return found
