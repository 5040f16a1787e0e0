"""The one thread that runs a model. The event loop never runs torch.

It serves two kinds of work, the page's jobs and the steps of the engines. While both are
waiting, each gets half of the time. A presenter's jobs go before both.
"""

import asyncio
import contextlib
import itertools
import queue
import threading
import time
from collections.abc import Callable, Collection
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any, TypeVar

import torch

from gptwalk.model.engine.engine import Engine
from gptwalk.server import limits
from gptwalk.server.callers import goes_first
from gptwalk.server.errors import BusyError, StoppingError

T = TypeVar("T")
_LONGEST_TURN = 0.05  # seconds that the engines may claim after one uninterrupted job
_IDLE_SECONDS = 2.0


class AbandonedError(Exception):
    """Nobody is waiting for the running job any more."""


@dataclass(order=True)
class _Job:
    can_wait: bool
    number: int
    work: Callable[[], Any] = field(compare=False)
    result: Future[Any] = field(default_factory=Future, compare=False)
    abandoned: bool = field(default=False, compare=False)


class Worker:
    def __init__(self, name: str, engines: Collection[Engine] = ()) -> None:
        self._engines = engines
        self._jobs: queue.PriorityQueue[_Job] = queue.PriorityQueue(limits.WAITING_JOBS)
        self._numbers = itertools.count()
        self._running: _Job | None = None
        self._woken = threading.Event()
        self._owed = 0.0  # seconds by which the jobs are ahead of the engines
        self._clock = 0.0
        self._stopping = False
        self._name, self._has_thread = name, False
        self._handover = threading.Lock()

    async def run(self, work: Callable[[], T]) -> T:
        """Run `work` on the thread. Cancelling drops it, or stops it at its next checkpoint."""
        job = _Job(not goes_first(), next(self._numbers), work)
        try:
            self._jobs.put_nowait(job)
        except queue.Full:
            raise BusyError from None
        self.wake()
        try:
            result: T = await asyncio.wrap_future(job.result)
        finally:
            job.abandoned = True
        return result

    async def stop(self) -> None:
        """Fail all work from now on. Python can crash if it exits while torch is running."""
        self._stopping = True
        with contextlib.suppress(BusyError):
            await self.run(lambda: None)

    def wake(self) -> None:
        """Call after giving one of the engines work."""
        with self._handover:
            self._woken.set()
            if not self._has_thread:
                threading.Thread(
                    target=self._serve, name=f"model {self._name}", daemon=True
                ).start()
                self._has_thread = True

    def checkpoint(self) -> None:
        """For long jobs to call now and then. Lets the presenter in, and the engines catch up."""
        if self._running is None:
            return
        if self._running.abandoned:
            raise AbandonedError
        if self._stopping:
            raise StoppingError
        paused = self._running
        while paused.can_wait and self._presenter_waits():
            self._run(self._jobs.get())
            self._running = paused
        if paused.can_wait:
            self._repay()

    @torch.inference_mode()
    def _serve(self) -> None:
        while True:
            self._woken.clear()
            if not self._jobs.empty():
                self._run(self._jobs.get())
                self._repay()
            else:
                self._owed = 0.0
                if not self._step() and not self._wait():
                    return

    def _wait(self) -> bool:
        """Whether more work came. If none does, the thread ends, and `wake` starts another.

        Each thread that runs torch keeps helpers of its own. While those of all models outnumber
        the cores, OpenMP puts them to sleep after every operation, which slows the busy model.
        """
        self._woken.wait(_IDLE_SECONDS)
        with self._handover:
            self._has_thread = self._woken.is_set()
            return self._has_thread

    def _run(self, job: _Job) -> None:
        self._running, self._clock = job, time.perf_counter()
        if job.result.set_running_or_notify_cancel():
            try:
                job.result.set_result(job.work())
            except Exception as error:
                job.result.set_exception(error)
        self._running = None

    def _repay(self) -> None:
        """Step the engines for as long as the jobs have just had."""
        self._owed = min(self._owed + self._lap(), _LONGEST_TURN)
        while self._owed > 0 and not self._presenter_waits():
            self._owed = self._owed - self._lap() if self._step() else 0.0

    def _presenter_waits(self) -> bool:
        with self._jobs.mutex:
            return bool(self._jobs.queue) and not self._jobs.queue[0].can_wait

    def _lap(self) -> float:
        before, self._clock = self._clock, time.perf_counter()
        return self._clock - before

    def _step(self) -> bool:
        """Whether any engine had something to do."""
        busy = [engine for engine in self._engines if engine.busy]
        for engine in busy:
            if self._stopping:
                engine.abort(StoppingError())
            engine.step()
        return bool(busy)
