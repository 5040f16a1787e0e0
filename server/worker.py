"""The one thread that runs a model. The event loop never runs torch."""

import asyncio
import queue
import threading
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any, TypeVar

import torch

from gptwalk.server import limits
from gptwalk.server.errors import BusyError

T = TypeVar("T")


class AbandonedError(Exception):
    """Nobody is waiting for the running job any more."""


@dataclass
class _Job:
    work: Callable[[], Any]
    result: Future[Any] = field(default_factory=Future)
    abandoned: bool = False


class Worker:
    def __init__(self, name: str) -> None:
        self._jobs: queue.Queue[_Job] = queue.Queue(limits.WAITING_JOBS)
        self._running: _Job | None = None
        threading.Thread(target=self._serve, name=f"model {name}", daemon=True).start()

    async def run(self, work: Callable[[], T]) -> T:
        """Run `work` on the thread. Cancelling drops it, or stops it at its next checkpoint."""
        job = _Job(work)
        try:
            self._jobs.put_nowait(job)
        except queue.Full:
            raise BusyError from None
        try:
            result: T = await asyncio.wrap_future(job.result)
        finally:
            job.abandoned = True
        return result

    def checkpoint(self) -> None:
        """For long jobs to call now and then."""
        if self._running and self._running.abandoned:
            raise AbandonedError

    @torch.inference_mode()
    def _serve(self) -> None:
        while True:
            job = self._running = self._jobs.get()
            if job.result.set_running_or_notify_cancel():
                try:
                    job.result.set_result(job.work())
                except Exception as error:
                    job.result.set_exception(error)
            del job
            self._running = None
