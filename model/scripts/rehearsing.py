"""The process that tries a script without consequence, and ends it before it can train."""

import multiprocessing
import os
import sys
import threading
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, NoReturn

import torch
import torch._dynamo  # every optimiser imports this, slowly
from torch import Tensor, nn
from torch.nn.modules import module as hooks
from torch.optim import Optimizer
from torch.utils.data import DataLoader
from torch.utils.weak import WeakIdKeyDictionary

from gptwalk.model.base.errors import UserError
from gptwalk.model.base.places import Place, caller, place_of, users_frames
from gptwalk.model.checks.behaviour import check_behaviour
from gptwalk.model.checks.findings import Finding
from gptwalk.model.checks.learning import LossWatch, check_loss, check_weights
from gptwalk.model.recording.calling import Calling
from gptwalk.model.recording.foreign import Foreign, copy_of
from gptwalk.model.recording.runner import CodeError
from gptwalk.model.recording.tape import tensors_in
from gptwalk.model.scripts.overlay import Overlay
from gptwalk.model.scripts.reports import Command, Ended, no_model
from gptwalk.model.scripts.running import Script
from gptwalk.model.scripts.watching import TRIAL, Watcher

UNTIL_A_MODEL, UNTIL_TRAINING = 60, 20  # seconds


class _Rehearsal(Watcher):
    def __init__(
        self, script: Script, scratch: Path, parent: Connection, sends_model: bool
    ) -> None:
        super().__init__(script, scratch)
        self._parent, self._sends_model = parent, sends_model
        self.watch = LossWatch()
        self._optimisers: list[Optimizer] = []
        self._born = WeakIdKeyDictionary()
        self._replies: dict[object, Any] = {}
        self._ids: Tensor | None = None  # that the model read last
        self._deadline, self._has_run = time.monotonic() + UNTIL_A_MODEL, False
        self._ending = threading.Lock()

    def install(self) -> None:
        super().install()
        start = Optimizer.__init__

        def note(optimiser: Optimizer, *args: Any, **kwargs: Any) -> None:
            start(optimiser, *args, **kwargs)
            self._optimisers.append(optimiser)

        def born(module: nn.Module, name: str, parameter: nn.Parameter) -> None:
            if parameter not in self._born and (frames := users_frames(sys._getframe())):
                self._born[parameter] = [
                    (place_of(each.f_code, each.f_lasti), id(each.f_locals.get("self")))
                    for each in frames
                ]

        Optimizer.__init__ = note  # type: ignore[method-assign, assignment]
        hooks.register_module_parameter_registration_hook(born)
        threading.Thread(target=self._keep_time, daemon=True).start()

    def model_changed(self) -> None:
        self._deadline, self._has_run = time.monotonic() + UNTIL_TRAINING, True
        try:
            if self._sends_model:
                self._parent.send(self.made())
        except Exception as error:
            self.finish(self.script.unsent(error))

    def call(self, module: nn.Module, seen: Calling | None, args: Any, kwargs: Any) -> Any:
        if not seen:
            return super().call(module, seen, args, kwargs)
        if module is self.model and self._optimisers:
            self._try_a_step(module, seen)
        if torch.is_grad_enabled():
            self._ids = seen.ids
            return super().call(module, seen, args, kwargs)
        # Many scripts measure their loss on hundreds of batches before the first step.
        key = id(module), seen.ids.shape, len(args), *kwargs
        if key not in self._replies:
            self._replies = {key: super().call(module, seen, args, kwargs)}
        return self._replies[key]

    def before_backward(self, losses: list[Tensor]) -> None:
        super().before_backward(losses)
        if self.model:
            self.finish(None, [*self._of_training(losses, self._ids)])

    def finish(self, failure: Finding | None, of_training: list[Finding] | None = None) -> NoReturn:
        """Ends the process at once, so that none of the script's tidying up runs either."""

        def conclude() -> None:
            found = self._of_behaviour() if self._has_run else []
            found = [each for each in found if not failure or each.place[:2] != failure.place[:2]]
            found += of_training or []
            self._parent.send(Ended(self.script.texts, failure, found, of_training is not None))

        self._ending.acquire()
        self.stop()
        # A new thread is free of whatever modes the script has entered.
        (thread := threading.Thread(target=conclude)).start()
        thread.join()
        os._exit(0)

    def _try_a_step(self, model: nn.Module, seen: Calling) -> None:
        """On a corner of the batch. If the model computes its own loss, that tells all."""
        self.watch.loss, results = None, []
        with suppress(Exception), torch.inference_mode(False), torch.enable_grad():
            shared = [*model.parameters(), *self._born.keys()]
            reply, ids = seen.shrunk(copy_of(model, shared).train(), TRIAL)
            results = [*tensors_in([*reply.values()] if isinstance(reply, Mapping) else reply)]
        if self.watch.loss and results:
            self.finish(None, [*self._of_training(results, ids)])

    def _of_training(self, results: Iterable[Tensor], ids: Tensor | None) -> Iterator[Finding]:
        assert self.model is not None
        if self.watch.loss and ids is not None:
            yield from check_loss(self.watch.loss, ids)
        yield from check_weights(self.model, results, self._optimisers, self._born)

    def _of_behaviour(self) -> list[Finding]:
        assert self.model is not None
        first = Place(str(self.script.path), 1)
        try:
            model = copy_of(self.model, [*self.model.parameters()])
            return check_behaviour(Foreign(model, self.seen, self.script.texts))
        except CodeError as error:
            return [
                Finding("error", error.place or first, "The model fails here", error.said_in_full)
            ]
        except Exception as error:
            cause = str(error) if isinstance(error, UserError) else repr(error)
            return [Finding("error", first, "The model cannot be walked", cause)]

    def _keep_time(self) -> None:
        main, parent = threading.main_thread().ident or 0, multiprocessing.parent_process()
        while time.monotonic() < self._deadline:
            time.sleep(0.2)
            if parent and not parent.is_alive():
                os._exit(0)
        if self._has_run:
            self.finish(None)
        place = caller(sys._current_frames()[main]) or Place(str(self.script.path), 1)
        sentence = f"After {UNTIL_A_MODEL} seconds it was still on this line, and had run no model."
        self.finish(Finding("error", place, "The script does not get to its model", sentence))


def _keep_to_itself(complaints: Path) -> None:
    """It prints nothing, compiles nothing, and loads its data without other processes."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    os.dup2(os.open(complaints, os.O_WRONLY | os.O_CREAT), 2)
    if sys.platform != "win32":
        os.setsid()  # a Ctrl-C is not for this process
        # A forked worker inherits the overlay, and a spawned one would not.
        multiprocessing.set_start_method("fork", force=True)
        multiprocessing.set_start_method = lambda method, force=False: None
    batches = DataLoader.__iter__

    def own_batches(loader: DataLoader[Any]) -> Any:
        vars(loader).update(num_workers=0, timeout=0)
        return batches(loader)

    DataLoader.__iter__ = own_batches  # type: ignore[method-assign]
    torch.compile = lambda model=None, **options: model or (lambda each: each)  # type: ignore[assignment]


def isolate(scratch: Path) -> Path:
    """From now on this process changes none of the user's files. Returns where its stderr goes."""
    _keep_to_itself(complaints := scratch / "stderr.txt")
    torch.set_num_threads(1)  # the other cores are for the training and the page
    Overlay(scratch).install()
    return complaints


def rehearse(command: Command, scratch: Path, parent: Connection, sends_model: bool) -> None:
    complaints = isolate(scratch)
    script = Script(command)
    rehearsal = _Rehearsal(script, scratch, parent, sends_model)
    rehearsal.install()
    with rehearsal.watch:
        error = script.run()
    rehearsal.settle()
    is_harmless = isinstance(error, SystemExit | EOFError) and rehearsal.model  # it wanted input
    if error and not is_harmless:
        failure, said = script.failure(error), complaints.read_text(errors="replace").splitlines()
        if isinstance(error, SystemExit) and said:  # as `argparse` ends a script
            failure = replace(failure, sentence=f"{failure.sentence}, after: {said[-1]}")
        rehearsal.finish(failure)
    rehearsal.finish(None if rehearsal.model else no_model(command))
