"""The process in which `gptwalk run` runs a script for real. It reports the model as it trains."""

import os
import signal
import sys
import threading
import time
import traceback
from contextlib import suppress
from multiprocessing.connection import Client, Connection
from queue import SimpleQueue

from torch import Tensor

from gptwalk.model.checks.findings import Finding
from gptwalk.model.scripts.reports import KEY, Ended, Packed
from gptwalk.model.scripts.running import Script
from gptwalk.model.scripts.watching import Watcher

_FIRST_PAUSE, _PAUSE = 1, 5  # seconds between reports
_STILL = 1  # second with no change, after which the weights are reported at once
_SHARE = 0.01  # of the training's time, at most, goes to reporting
_ECHO = 0.5  # seconds: the terminal and the server both pass a Ctrl-C on


class _Reporter(Watcher):
    def __init__(self, script: Script, server: Connection) -> None:
        super().__init__(script)
        self._server, self._due, self._has_ended = server, 0.0, False
        self._reports: SimpleQueue[Packed | Ended] = SimpleQueue()
        # On a thread, so that a Ctrl-C cannot cut a report in two.
        self._sender = threading.Thread(target=self._send, daemon=True)
        self._sender.start()
        self._reporting = threading.Lock()
        self._reported: object = None  # the weights' age in the last report
        threading.Thread(target=self._catch_up, daemon=True).start()

    def model_changed(self) -> None:
        self._report(_FIRST_PAUSE)

    def before_backward(self, losses: list[Tensor]) -> None:
        super().before_backward(losses)
        if self.model and time.monotonic() > self._due:
            self._report(_PAUSE)

    def finish(self, error: BaseException | None) -> None:
        self._has_ended = True
        self.settle()
        failure = self._report(0) if self.model else None
        is_deliberate = isinstance(error, KeyboardInterrupt) or (
            isinstance(error, SystemExit) and self.model
        )
        if error and not is_deliberate:
            failure = self.script.failure(error)
        self._reports.put(Ended(self.script.texts, failure))
        self._sender.join()

    def _report(self, pause: float) -> Finding | None:
        """Nothing that goes wrong here may end the training."""
        with self._reporting:
            began, failure, self._reported = time.monotonic(), None, self._age()
            try:
                self._reports.put(self.made())
            except Exception as error:
                failure = self.script.unsent(error)
            self._due = began + max(pause, (time.monotonic() - began) / _SHARE)
        return failure

    def _age(self) -> object:
        """Changes when the weights do."""
        weights = [*self.model.parameters()] if self.model else []
        return self.steps, sum(each._version for each in weights if not each.is_inference())

    def _catch_up(self) -> None:
        """A script may go on long after its last step, writing text or waiting for input."""
        before = None
        while not self._has_ended:
            time.sleep(_STILL)
            with suppress(RuntimeError):  # the script changed its modules meanwhile
                age = self._age()
                if self.model and age == before != self._reported and not self._has_ended:
                    self._report(_PAUSE)
                before = age

    def _send(self) -> None:
        with suppress(OSError):
            while not isinstance(report := self._reports.get(), Ended):
                self._server.send(report)
            self._server.send(report)


def main() -> None:
    server = Client(sys.argv[1], authkey=bytes.fromhex(os.environ.pop(KEY)))
    script = Script(server.recv())
    reporter = _Reporter(script, server)
    threading.Thread(target=_end_with, args=(server,), daemon=True).start()
    _interrupt_once()
    reporter.install()
    error = script.run()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if isinstance(error, SystemExit) and isinstance(error.code, str):
        print(error.code, file=sys.stderr)
    elif isinstance(error, Exception):
        theirs = error.__traceback__ and error.__traceback__.tb_next
        traceback.print_exception(type(error), error, theirs)
    with suppress(ValueError):  # the script may have closed it
        sys.stdout.flush()
    reporter.finish(error)


def _interrupt_once() -> None:
    last = -_ECHO

    def interrupt(*_: object) -> None:
        nonlocal last
        if (now := time.monotonic()) - last > _ECHO:
            last = now
            raise KeyboardInterrupt

    signal.signal(signal.SIGINT, interrupt)


def _end_with(server: Connection) -> None:
    with suppress(EOFError, OSError):
        server.recv()
    signal.raise_signal(signal.SIGTERM)


if __name__ == "__main__":
    main()
