"""The one thread that runs every model. The event loop never runs torch.

Each job, and each pass of an engine, runs in a greenlet and calls `pause` every few milliseconds.
There it may be set aside while another caller has a turn. `turns.py` decides whose.
"""

import asyncio
import threading
import time
from collections import deque
from collections.abc import Callable, Hashable, Iterator, Sequence
from concurrent.futures import Future
from contextvars import copy_context
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import torch
from greenlet import getcurrent, greenlet

from gptwalk.model.engine.engine import Engine
from gptwalk.server.hosting.turns import Turns
from gptwalk.server.web import limits
from gptwalk.server.web.callers import CALLER, is_presenter
from gptwalk.server.web.errors import BusyError, StoppingError

_TURN_SECONDS = 0.05
_LINGER_SECONDS = 0.01  # after the presenter's job, for their next request to arrive
_LONG_JOB_SECONDS = 0.25  # after which its caller's next job need not wait for it
_IDLE_SECONDS = 2.0


class AbandonedError(Exception):
    """Nobody is waiting for the running job any more."""


@dataclass(eq=False)
class _Task:
    work: Callable[[], Any]
    accounts: Sequence[Hashable]
    urgent: bool
    result: Future[Any] | None = None  # an engine's pass has none
    runner: greenlet = field(init=False)
    spent: float = 0.0
    abandoned: bool = False
    awaited: Callable[[], bool] | None = None

    @property
    def can_run(self) -> bool:
        return self.abandoned or self.awaited is None or self.awaited()

    def carry_out(self) -> None:
        if self.result is None:
            self.work()
        elif self.result.set_running_or_notify_cancel():
            try:
                self.result.set_result(self.work())
            except Exception as error:
                self.result.set_exception(error)


class Worker:
    def __init__(self) -> None:
        # Shared with the event loop, under the lock.
        self._lock = threading.Lock()
        self._waiting: dict[Hashable, deque[_Task]] = {}  # each caller's jobs, not yet begun
        self._engines: list[Engine] = []  # those with work
        self._has_thread = False
        self._woken, self._presenter_asked = threading.Event(), threading.Event()
        self._stopping = False
        # The thread's own.
        self._begun: list[_Task] = []
        self._running: _Task | None = None
        self._turn_ends = 0.0
        self._turns = Turns()

    async def run[T](self, work: Callable[[], T]) -> T:
        """Run `work` on the thread. Cancelling drops it, or stops it at its next pause."""
        caller, result = CALLER.get(), Future[T]()
        task = _Task(partial(copy_context().run, work), [caller], is_presenter(), result)
        with self._lock:
            if sum(map(len, self._waiting.values())) >= limits.WAITING_JOBS:
                raise BusyError
            self._waiting.setdefault(caller, deque()).append(task)
            self._wake()
        try:
            return await asyncio.wrap_future(result)
        finally:
            task.abandoned = True

    def meanwhile(self, work: Callable[[], object]) -> None:
        """Run `work` in the background, as a caller of its own who gives way to the presenter."""
        with self._lock:
            self._waiting[work] = deque([_Task(work, [work], False, Future())])
            self._wake()

    def drive(self, engine: Engine) -> None:
        """Run `engine` until it has no work. Call this after each `submit`."""
        with self._lock:
            if engine not in self._engines:
                self._engines.append(engine)
            self._wake()

    async def stop(self) -> None:
        """Fail all work from now on. Python can crash if it exits while torch is running."""
        self._stopping = True
        self._woken.set()
        while self._has_thread:
            await asyncio.sleep(0.005)

    def pause(self) -> None:
        """Give way if the turn is over. Raises if the work is no longer wanted."""
        if (task := self._running) is None or getcurrent() is not task.runner:
            return
        if task.awaited or time.perf_counter() > self._turn_ends:
            assert task.runner.parent is not None
            with torch.inference_mode():  # the mode is the thread's, and a lesson turns it off
                task.runner.parent.switch()
        if task.abandoned:
            raise AbandonedError
        if self._stopping:
            raise StoppingError

    def wait_until(self, condition: Callable[[], bool]) -> None:
        """Give way until another job has made `condition` true."""
        if (task := self._running) and getcurrent() is task.runner:
            task.awaited = condition
            try:
                self.pause()
            finally:
                task.awaited = None

    def _wake(self) -> None:
        self._woken.set()
        if is_presenter():
            self._presenter_asked.set()
            self._turn_ends = 0.0
        if not self._has_thread:
            threading.Thread(target=self._serve, name="worker", daemon=True).start()
            self._has_thread = True

    @torch.inference_mode()
    def _serve(self) -> None:
        while self._take_turn() or self._wait():
            pass

    def _take_turn(self) -> bool:
        """Whether there was anything to do."""
        self._woken.clear()
        self._presenter_asked.clear()
        self._turn_ends = time.perf_counter() + _TURN_SECONDS
        passes = list(self._passes())
        with self._lock:
            claims = [*(task for task in self._begun if task.can_run), *self._next_jobs(), *passes]
            if not claims:
                return False
            task = self._turns.next(claims)
            if task not in self._begun:
                self._begin(task)
        others_wait = not all(claim.urgent for claim in claims)
        self._running, began = task, time.perf_counter()
        task.runner.switch()
        self._running = None
        self._turns.charge(task, time.perf_counter() - began, others_wait)
        if task.runner.dead:
            self._begun.remove(task)
            del task.runner  # a cycle, which would keep the result until the next collection
            if task.urgent and task.result and others_wait and sum(c.urgent for c in claims) == 1:
                self._linger()
        return True

    def _next_jobs(self) -> Iterator[_Task]:
        """A job that has begun holds memory, so only so many may be under way."""
        active = [task for task in self._begun if task.result and not task.awaited]
        short = {task.accounts[0] for task in active if task.spent < _LONG_JOB_SECONDS}
        owners = [task.accounts[0] for task in active]
        for caller, jobs in self._waiting.items():
            has_room = jobs[0].urgent or len(active) < limits.JOBS_UNDER_WAY
            if has_room and caller not in short and owners.count(caller) < limits.CLIENT_JOBS:
                yield jobs[0]

    def _passes(self) -> Iterator[_Task]:
        for engine in self._engines.copy():
            if self._stopping:
                engine.abort(StoppingError())
            for group in engine.groups():
                accounts = list({(each.job.owner, id(engine)) for each in group})
                yield _Task(
                    partial(engine.advance, group, self.pause), accounts, group[0].job.urgent
                )
        with self._lock:
            self._engines = [engine for engine in self._engines if engine.busy]

    def _begin(self, task: _Task) -> None:
        if task.result:
            jobs = self._waiting[task.accounts[0]]
            jobs.popleft()
            if not jobs:
                del self._waiting[task.accounts[0]]
        task.runner = greenlet(task.carry_out)
        self._begun.append(task)

    def _linger(self) -> None:
        """One step of the page is several requests, and each would wait for another's pause."""
        if self._turns.presenter_goes_first:
            began = time.perf_counter()
            self._presenter_asked.wait(_LINGER_SECONDS)
            self._turns.hold_for_presenter(time.perf_counter() - began)

    def _wait(self) -> bool:
        """Whether more work came. If none does, the thread ends, and the next job starts another.

        Each thread that runs torch keeps helpers of its own. While all of those outnumber the
        cores, OpenMP puts them to sleep after every operation, which slows the busy thread.
        """
        self._turns = Turns()
        self._woken.wait(0 if self._stopping else _IDLE_SECONDS)
        with self._lock:
            self._has_thread = self._woken.is_set()
            return self._has_thread
