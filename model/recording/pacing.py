"""Code that is not ours must still give way to other work, and must come to an end."""

import ctypes
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

MOST_OPERATIONS = 200_000  # in one pass. Llama 3.2 1B needs about 3,000
PATIENCE = 10  # seconds of Python between two operations


class EndlessError(Exception):
    def __init__(self) -> None:
        super().__init__("the pass does not end, so gptwalk stopped it here")


class Interrupted(BaseException):
    """Carries whatever `pause` raised past the model's own `except Exception`."""


class Paced(TorchFunctionMode):
    """Sees every torch call of its own thread, and calls `pause` before each."""

    def __init__(self, pause: Callable[[], None] = lambda: None) -> None:
        super().__init__()
        self._pause, self._operations = pause, 0
        self._idle_since: float | None = None
        self.with_gradients = False

    def __torch_function__(
        self,
        func: Callable[..., Any],
        types: Sequence[type],
        args: tuple[Any, ...] = (),
        kwargs: Mapping[str, Any] | None = None,
    ) -> Any:
        self._idle_since = None
        self._operations += 1
        try:
            if self._operations > MOST_OPERATIONS:
                raise EndlessError
            try:
                if not torch._C._is_any_autocast_enabled():  # other work would inherit it
                    self._pause()
            except Exception as error:
                raise Interrupted from error
            return self.call(func, args, kwargs or {})
        finally:
            self._idle_since = time.monotonic()

    def call(
        self, func: Callable[..., Any], args: tuple[Any, ...], kwargs: Mapping[str, Any]
    ) -> Any:
        return func(*args, **kwargs)

    @contextmanager
    def running(self) -> Iterator[None]:
        """A loop that calls no torch at all is stopped from another thread."""
        ended, thread = threading.Event(), ctypes.c_ulong(threading.get_ident())

        def watch() -> None:
            while not ended.wait(PATIENCE / 4):
                if (since := self._idle_since) and time.monotonic() - since > PATIENCE:
                    ctypes.pythonapi.PyThreadState_SetAsyncExc(
                        thread, ctypes.py_object(EndlessError)
                    )
                    return

        self._idle_since = time.monotonic()
        threading.Thread(target=watch, daemon=True).start()
        try:
            # In inference mode a view does not know its base, and a model's caches go stale.
            with torch.inference_mode(False), torch.set_grad_enabled(self.with_gradients), self:
                yield
        finally:
            ended.set()
