"""Noticing a script's language model: when it is made, called and trained."""

import sys
import tempfile
from collections import deque
from contextlib import redirect_stdout, suppress
from functools import wraps
from pathlib import Path
from types import FrameType
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.modules import module as hooks

from gptwalk.model.base.places import users_frames
from gptwalk.model.recording.calling import Calling
from gptwalk.model.recording.foreign import copy_of
from gptwalk.model.recording.runner import seeded
from gptwalk.model.scripts import parcels
from gptwalk.model.scripts.codecs import find_codec
from gptwalk.model.scripts.reports import Packed
from gptwalk.model.scripts.running import Script

TRIAL = 8  # the rows and the tokens of a trial call
_CALL = nn.Module.__call__


class Watcher:
    """Once the model trains, only the backward pass is watched, so training loses no time."""

    def __init__(self, script: Script, folder: Path | None = None) -> None:
        """Parcels are written into `folder`, or among the temporary files."""
        self.script, self._folder = script, folder
        self.model: nn.Module | None = None
        self.seen: Calling | None = None
        self.steps = 0
        self._latest: tuple[nn.Module, Calling | None] | None = None  # the last to be called
        self._built: deque[nn.Module] = deque(maxlen=4)  # those that nothing holds
        self._frames: list[FrameType] = []  # a frame keeps its variables after it returns
        self._is_listening = False

    def install(self) -> None:
        backward = torch.autograd.backward

        @wraps(backward)
        def watched(tensors: Any, *args: Any, **kwargs: Any) -> None:
            self.before_backward([tensors] if isinstance(tensors, Tensor) else [*tensors])
            backward(tensors, *args, **kwargs)

        torch.autograd.backward = watched
        self._hook = hooks.register_module_module_registration_hook(self._adopted)
        self._listen(True)

    def stop(self) -> None:
        self._hook.remove()
        self._listen(False)

    def model_changed(self) -> None:
        """Another module is now taken for the script's model."""

    def call(self, module: nn.Module, seen: Calling | None, args: Any, kwargs: Any) -> Any:
        """A call of any module that no other module made. `seen` is None unless it has ids."""
        return _CALL(module, *args, **kwargs)

    def before_backward(self, losses: list[Tensor]) -> None:
        if self._is_listening and self._latest:
            self._listen(False)
            self._choose(*self._latest)
        self.steps += 1

    def settle(self) -> None:
        """At the end. If no model was ever called, the largest that was built will do."""
        self.stop()
        named = [each for each in vars(self.script.main).values() if isinstance(each, nn.Module)]
        if not self.model and (candidates := [*self._built, *named]):
            self._choose(max(map(_unwrapped, candidates), key=_size), None)

    def made(self) -> Packed:
        assert self.model is not None
        scopes = [*(dict(frame.f_locals) for frame in self._frames), vars(self.script.main).copy()]
        codec = find_codec(scopes, self.model, self.seen)
        parcel = parcels.Parcel(self.model, self.seen, codec, self.script.texts, self.script.path)
        # A pipe would take ten times as long as a file does.
        with tempfile.NamedTemporaryFile(prefix="gptwalk-", dir=self._folder, delete=False) as file:
            try:
                parcel.write(file)
            except BaseException:
                file.close()
                Path(file.name).unlink()
                raise
        return Packed(Path(file.name), self.steps, dict(self.script.texts))

    def _listen(self, listening: bool) -> None:
        def called(module: nn.Module, *args: Any, **kwargs: Any) -> Any:
            self._listen(False)  # so that the modules inside it run as they always do
            try:
                if seen := Calling.seen(args, kwargs):
                    self._notice(module, seen, sys._getframe())
                return self.call(module, seen, args, kwargs)
            finally:
                self._listen(True)

        self._is_listening = listening
        nn.Module.__call__ = called if listening else _CALL  # type: ignore[method-assign]

    def _adopted(self, parent: nn.Module, name: str, child: nn.Module | None) -> None:
        with suppress(ValueError):
            self._built.remove(child)  # type: ignore[arg-type]
        if not self._built or self._built[-1] is not parent:
            self._built.append(parent)
            self._frames = self._frames if self.model else users_frames(sys._getframe())
        if self.steps and not self._is_listening:  # a second model may follow the first
            self._listen(True)

    def _notice(self, module: nn.Module, seen: Calling | None, frame: FrameType) -> None:
        frames, module = users_frames(frame), _unwrapped(module)
        for owner in (each.f_locals.get("self") for each in frames):  # as in `model.forward(x)`
            if isinstance(owner, nn.Module) and owner is not module and module in owner.modules():
                module, seen = owner, None
        if self.model and module is not self.model and module in self.model.modules():
            return
        self._latest, self._frames = (module, seen), frames
        if not self.steps and module is not self.model and _size(module) >= _size(self.model):
            self._choose(module, seen)

    def _choose(self, module: nn.Module, seen: Calling | None) -> None:
        is_new, self.model, self.seen = module is not self.model, module, seen or self.seen
        if is_new:
            self.seen, self.steps = seen, 0
            self._try_out()
            self.model_changed()

    def _try_out(self) -> None:
        """Code that crashes or never ends should do so here, and not in the server."""
        assert self.model is not None
        was_listening, device = (
            self._is_listening,
            next(self.model.parameters(), torch.empty(0)).device,
        )
        self._listen(False)
        with (
            suppress(Exception),
            redirect_stdout(None),
            seeded(0, device),
            torch.no_grad(),
            torch.autocast(device.type, enabled=False),
        ):
            copy = copy_of(self.model, [*self.model.parameters()]).eval()
            calling = self.seen or Calling(
                (torch.zeros(1, TRIAL, dtype=torch.long, device=device),)
            )
            calling.shrunk(copy, TRIAL)
        self._listen(was_listening)


def _unwrapped(module: nn.Module) -> nn.Module:
    module = getattr(module, "_orig_mod", module)
    is_parallel = isinstance(module, nn.DataParallel | nn.parallel.DistributedDataParallel)
    return _unwrapped(module.get_submodule("module")) if is_parallel else module


def _size(module: nn.Module | None) -> int:
    return sum(each.numel() for each in module.parameters()) if module else 0
