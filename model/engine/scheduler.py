"""Deciding who holds a slot of the cache, and whose tokens go into the next pass."""

from collections import Counter, deque
from collections.abc import Callable, Hashable
from contextlib import suppress
from dataclasses import dataclass, field

from gptwalk.model.engine.batch import Span
from gptwalk.model.engine.completion import Completion
from gptwalk.model.engine.requests import Chunk
from gptwalk.model.engine.slots import Slot, Slots, shared_length

_WORTH_WAITING = 16  # tokens: a shorter shared start is quicker to read twice


@dataclass(eq=False)
class Job:
    """Completions that were submitted together. They share one listener, and fail together."""

    waiting: deque[Completion]
    listener: Callable[[Chunk | Exception], None]
    owner: Hashable = None  # the caller, who may have several jobs
    urgent: bool = False  # it takes a slot from another job rather than wait for one
    running: int = 0
    cancelled: bool = False

    def cancel(self) -> None:
        """Safe from any thread. The work stops at the next pause."""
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
    in_pass: bool = False  # a pass that has paused is still writing into its slot
    retired: bool = False


@dataclass
class Scheduler:
    cache: Slots
    long_prompt: int  # unread tokens, beyond which a prompt would hold up other owners' passes
    jobs: list[Job] = field(default_factory=list)  # in order of arrival
    running: list[Running] = field(default_factory=list)  # the next to read its prompt comes first

    def admit(self) -> None:
        """Share the slots evenly among the owners, and each owner's among their jobs."""
        for each in [each for each in self.running if each.job.cancelled and not each.in_pass]:
            self.retire(each)
        self.jobs = [job for job in self.jobs if job.running or (job.waiting and not job.cancelled)]
        while self._admit_one():
            pass

    def retire(self, running: Running) -> None:
        running.retired = True
        self.running.remove(running)
        self.cache.release(running.slot)
        running.job.running -= 1

    def groups(self) -> list[list[Running]]:
        """Those who can share a pass now. An urgent owner, or one with a long prompt, is alone."""
        crowded = self._is_crowded()
        alone = {
            r.job.owner for r in self.running if crowded and (r.job.urgent or self._is_long(r))
        }
        groups: dict[tuple[Hashable, ...], list[Running]] = {}
        for each in self.running:
            owner = each.job.owner
            groups.setdefault((owner,) if owner in alone else (), []).append(each)
        return [group for group in groups.values() if not any(each.in_pass for each in group)]

    def plan(self, group: list[Running], chunk: Callable[[int, int], int]) -> dict[Running, Span]:
        """A token for each writer, and `chunk(writers, readers)` among those still reading."""
        spans: dict[Running, Span] = {}
        readers = []
        for each in group:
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

    def _admit_one(self) -> bool:
        if not (wanting := self._wanting()):
            return False
        held = Counter(each.job.owner for each in self.running)

        def claim(job: Job) -> tuple[int, int]:
            return held[job.owner] - 2 * job.urgent, job.running

        poorest = min(wanting, key=claim)

        def must_yield(running: Running) -> bool:
            job = running.job
            if job.owner == poorest.owner and job.urgent == poorest.urgent:
                return job.running > poorest.running + 1
            return claim(job)[0] > claim(poorest)[0] + 1

        if not self.cache.free:
            if not (richer := [each for each in reversed(self.running) if must_yield(each)]):
                return False
            richest = max(richer, key=lambda each: claim(each.job))
            # Its ids are its whole state, so it can carry on later from any slot.
            self.retire(richest)
            richest.job.waiting.appendleft(richest.completion)
        completion = poorest.waiting.popleft()
        poorest.running += 1
        self.running.append(Running(poorest, completion, self.cache.take(completion.window)))
        return True

    def _wanting(self) -> list[Job]:
        """The jobs that could use a slot. A long prompt leaves the last one to the short ones."""
        jobs = [job for job in self.jobs if job.waiting and not job.cancelled]
        if not (jobs and len(self.cache.free) == 1 and self._is_crowded()):
            return jobs
        if not self.running or not all(map(self._is_long, self.running)):
            return jobs
        return [job for job in jobs if job.urgent or len(job.waiting[0].window) <= self.long_prompt]

    def _is_crowded(self) -> bool:
        return any(job.owner != self.jobs[0].owner for job in self.jobs)

    def _is_long(self, running: Running) -> bool:
        window, known = running.completion.window, running.slot.ids
        if len(window) <= self.long_prompt:
            return False
        return window[: len(known)] != known or len(window) - len(known) > self.long_prompt
