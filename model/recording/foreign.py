"""A network whose code is not ours: a user's module, or one of `transformers`."""

import copy
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from types import CellType, FunctionType
from typing import Any

import torch
from torch import Tensor, nn

from gptwalk.model.recording.anatomy import Anatomy
from gptwalk.model.recording.calling import Calling
from gptwalk.model.recording.graph import Graph
from gptwalk.model.recording.runner import Runner, awakened
from gptwalk.model.recording.sources import Sources


class Foreign(nn.Module):
    def __init__(
        self,
        module: nn.Module,
        seen: Calling | None = None,
        texts: Mapping[str, str] | None = None,
        folder: Path | None = None,
        context: int | None = None,
    ) -> None:
        """Takes `module` over. `seen` is a call that its own script made."""
        super().__init__()
        self.module = module.eval().requires_grad_(False)
        self.sources = Sources(module, texts, folder)
        with torch.inference_mode(False), torch.no_grad(), awakened(module):
            self.runner = Runner.found(module, self.sources, seen)
            self.anatomy = Anatomy(Graph(self.runner))
            if seen and seen.ids.ndim == 2 and min(seen.ids.shape) > 1:  # a batch for training
                is_turned = self.runner.calling.arrangement == "sequence first"
                context = seen.ids.shape[0 if is_turned else 1]
            self.config = self.anatomy.config(context)

    def forward(self, ids: Tensor) -> Tensor:
        """(B, T) -> (B, T, V)"""
        if self.runner.calling.arrangement == "no batch":
            return torch.cat([self.runner.logits(row[None]) for row in ids])
        return self.runner.logits(ids)

    def last_logits(
        self, known: Sequence[int], new: Sequence[int], wanted: int, pause: Callable[[], None]
    ) -> Tensor:
        """(wanted, V), after `known` and then `new`. With no KV cache, all of it is read again."""
        if not wanted:
            return torch.empty(0, self.config.vocab_size)
        ids = torch.tensor([[*known, *new]], device=self.runner.device)
        return self.runner.logits(ids, pause)[0, -wanted:, : self.config.vocab_size]


def copy_of(module: nn.Module, shared: Sequence[Tensor] = ()) -> nn.Module:
    """A copy that can be run without disturbing `module`. The `shared` tensors are not copied."""
    module = getattr(module, "_orig_mod", module)  # from `torch.compile`
    memo: dict[int, Any] = {id(each): each for each in shared}
    for each in module.modules():  # a value that a module kept from its last pass cannot be copied
        held = [value for value in vars(each).values() if isinstance(value, Tensor)]
        memo |= {id(value): value.detach() for value in held if not value.is_leaf}
    twin = copy.deepcopy(module, memo)
    for each in twin.modules():
        functions = {k: v for k, v in vars(each).items() if isinstance(v, FunctionType)}
        vars(each).update({name: _rebound(old, memo) for name, old in functions.items()})
    return twin


def _rebound(function: FunctionType, copies: Mapping[int, Any]) -> FunctionType:
    """`deepcopy` leaves a lambda such as `lambda x: self.mlp(x)` calling the original."""
    held = (cell.cell_contents for cell in function.__closure__ or ())
    cells = tuple(CellType(copies.get(id(each), each)) for each in held)
    defaults = tuple(copies.get(id(each), each) for each in function.__defaults__ or ())
    code, scope = function.__code__, function.__globals__
    return FunctionType(code, scope, None, defaults, cells, function.__kwdefaults__)
