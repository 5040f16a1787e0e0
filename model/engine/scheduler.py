"""Deciding who holds a slot of the cache, and whose tokens go into the next pass."""

from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field

from gptwalk.model.engine.batch import Span
from gptwalk.model.engine.cache import Cache, Slot, shared_length
from gptwalk.model.engine.completion import Completion
from gptwalk.model.engine.requests import Chunk

_WORTH_WAITING = 16  # tokens: a shorter shared start is quicker to read twice


@dataclass(eq=False)
class Job:
    """Completions that were submitted together. They share one listener, and fail together."""

    waiting: deque[Completion]
    listener: Callable[[Chunk | Exception], None]
    urgent: bool = False  # it takes a slot from another job rather than wait for one
    running: int = 0
    cancelled: bool = False

    @property
    def claim(self) -> int:
        """The slots that it counts as holding, when they are shared out."""
        return self.running - 2 * self.urgent

    def cancel(self) -> None:
        """Safe from any thread. The work stops at the next step."""
        self.cancelled = True

    def fail(self, error: Exception) -> None:
        if not self.cancelled:
            self.cancel()
            with suppress(Exception):  # the listener itself may be what failed
                self.listener(error)


@dataclass(eq=False)
class Running:
    job: Job
    completion: Completion
    slot: Slot
    quarantined: bool = False  # it met a NaN, and now copies from no other slot


@dataclass
class Scheduler:
    cache: Cache
    jobs: list[Job] = field(default_factory=list)  # in order of arrival
    running: list[Running] = field(default_factory=list)  # the next to read its prompt comes first

    def admit(self) -> None:
        """Share the slots evenly among the jobs, so that one large job cannot hold them all."""
        for each in [each for each in self.running if each.job.cancelled]:
            self.retire(each)
        self.jobs = [job for job in self.jobs if not job.cancelled and (job.waiting or job.running)]
        while wanting := [job for job in self.jobs if job.waiting]:
            poorest = min(wanting, key=lambda job: job.claim)
            if not self.cache.free:
                richest = max(reversed(self.running), key=lambda each: each.job.claim)
                if richest.job.claim <= poorest.claim + 1:
                    return
                # Its ids are its whole state, so it can carry on later from any slot.
                self.retire(richest)
                richest.job.waiting.appendleft(richest.completion)
            completion = poorest.waiting.popleft()
            poorest.running += 1
            self.running.append(Running(poorest, completion, self.cache.take(completion.window)))

    def retire(self, running: Running) -> None:
        self.running.remove(running)
        self.cache.release(running.slot)
        running.job.running -= 1

    def plan(self, chunk: Callable[[int, int], int]) -> dict[Running, Span]:
        """A token for each writer, and `chunk(writers, readers)` among those still reading."""
        spans: dict[Running, Span] = {}
        readers = []
        for each in self.running:
            window = each.completion.window
            if each.slot.ids == window[:-1] and each.completion.first_wanted == len(window) - 1:
                spans[each] = Span(each.slot, window[-1:], wanted=1)
            else:
                readers.append(each)
        budget = chunk(len(spans), len(readers))
        reading: list[list[int]] = []
        for each in readers:
            if not budget:
                break
            window, first_wanted = each.completion.window, each.completion.first_wanted
            reusable = window[:first_wanted]
            self.cache.fill(each.slot, reusable, copying=not each.quarantined)
            start = len(each.slot.ids)
            if any(shared_length(reusable, other) >= start + _WORTH_WAITING for other in reading):
                continue  # another is reading the same tokens now, and this one will copy them
            ids = window[start : start + budget]
            spans[each] = Span(each.slot, ids, wanted=max(0, start + len(ids) - first_wanted))
            budget -= len(ids)
            reading.append(window)
            self.running.remove(each)  # readers take turns
            self.running.append(each)
        return dict(sorted(spans.items(), key=lambda item: item[0].slot.index))
