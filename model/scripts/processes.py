"""Starting a script's processes, and hearing from them. Imports no torch."""

import multiprocessing
import os
import secrets
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from multiprocessing import forkserver
from multiprocessing.connection import Connection, Listener
from multiprocessing.context import BaseContext
from pathlib import Path

from gptwalk.model.base.places import Place
from gptwalk.model.checks.findings import Finding
from gptwalk.model.scripts.reports import KEY, Command, Ended, Packed, Report

_PACKAGE = "gptwalk.model.scripts"


class Run:
    """The script itself, with the terminal and all the user's rights."""

    def __init__(self, command: Command) -> None:
        self._command, key = command, secrets.token_bytes()
        self._listener = Listener(authkey=key)
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", f"{_PACKAGE}.training", str(self._listener.address)],
            env={**os.environ, KEY: key.hex()},
        )

    def reports(self) -> Iterator[Report]:
        """Waits until its process is ready, and then starts the script."""
        with self._listener:
            script = self._listener.accept()
        script.send(self._command)
        return self._reports(script)

    def _reports(self, script: Connection) -> Iterator[Report]:
        with script:
            yield from _heard(script, self._command, self._process.wait)
            self._process.wait()

    def discard(self) -> None:
        """In place of `reports`: the script never starts."""
        self._process.kill()
        self._process.wait()
        self._listener.close()

    def interrupt(self) -> None:
        if sys.platform != "win32":  # where the console tells every process
            self._process.send_signal(signal.SIGINT)

    def stop(self) -> None:
        self._process.terminate()


class Isolated[T]:
    """A process with a scratch folder, whose last report is a `T`, or an `Ended` if it crashes."""

    def __init__(self, command: Command, work: Callable[..., None], *options: object) -> None:
        self._command, self._scratch = command, tempfile.TemporaryDirectory(prefix="gptwalk-")
        context = prepare_rehearsals()
        self._connection, theirs = context.Pipe(duplex=False)
        arguments = command, Path(self._scratch.name), theirs, *options
        self._process = context.Process(target=work, args=arguments)  # type: ignore[attr-defined]
        self._process.start()
        theirs.close()

    def reports(self) -> Iterator[Report | T]:
        def status() -> int | None:
            self._process.join()
            code: int | None = self._process.exitcode
            return code

        with self._scratch, self._connection:
            try:
                yield from _heard(self._connection, self._command, status)
            finally:
                self.stop()
                self._process.join()

    def stop(self) -> None:
        self._process.kill()
        if sys.platform != "win32":
            with suppress(OSError):  # any workers that it started
                os.killpg(self._process.pid, signal.SIGKILL)


class Rehearsal(Isolated[Ended]):
    """The script up to its first step of training. It prints nothing, and changes no file."""

    def __init__(self, command: Command, sends_model: bool) -> None:
        super().__init__(command, _rehearse, sends_model)


def prepare_rehearsals() -> BaseContext:
    """Starts a process that imports torch and waits. Each rehearsal is a fork of it."""
    if sys.platform == "win32":
        return multiprocessing.get_context("spawn")
    forkserver.set_forkserver_preload([f"{_PACKAGE}.rehearsing"])
    forkserver.ensure_running()
    return multiprocessing.get_context("forkserver")


def _rehearse(command: Command, scratch: Path, parent: Connection, sends_model: bool) -> None:
    from gptwalk.model.scripts.rehearsing import rehearse

    rehearse(command, scratch, parent, sends_model)


def _heard(
    script: Connection, command: Command, status: Callable[[], int | None]
) -> Iterator[Report]:
    """Each `Made`, and then the last report. A crash makes that an `Ended`."""
    try:
        while isinstance(report := script.recv(), Packed):
            yield report.collect()
    except EOFError, OSError:
        sentence = f"Its process ended with status {status()}, and gave no reason."
        place = Place(str(command.script.absolute()), 1)
        report = Ended({}, Finding("error", place, "The script crashed", sentence))
    yield report
