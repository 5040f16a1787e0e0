"""Continuous batching: completions join and leave between passes of the model."""

from collections import deque
from collections.abc import Callable, Hashable, Iterator, Sequence

import torch
from torch import Tensor

from gptwalk.model.assembly.language_model import LanguageModel
from gptwalk.model.engine import batch
from gptwalk.model.engine.batch import Span
from gptwalk.model.engine.completion import Completion
from gptwalk.model.engine.drafting import Drafter, gains_from_drafts
from gptwalk.model.engine.requests import Chunk, Request, joined
from gptwalk.model.engine.scheduler import Job, Running, Scheduler
from gptwalk.model.engine.slots import DEFAULT_BYTES, Slots

# Prompt tokens in one pass, times the model's parameters: GPT-2 reads 272 tokens at a time when
# nobody is writing. Writers wait for the pass, so beside them it reads 32, or up to 128 if the
# readers outnumber them.
_WORK_AMONG_WRITERS = (4e9, 16e9)
_WORK_ALONE = 35e9
_CHUNK_RANGE = (16, 1024)


class _DroppedError(Exception):
    """While a pass was paused, it lost one of its slots, or all who wanted it."""


class Engine:
    """Writes what the plain `generate` loop writes, for many requests at once.

    `submit` and `Job.cancel` may be called from any thread, and the rest from one at a time.
    """

    def __init__(
        self, model: LanguageModel, cache_bytes: int = DEFAULT_BYTES, chunk: int | None = None
    ) -> None:
        """`chunk` fixes how many prompt tokens one pass may read."""
        self.model = model
        self.cache = Slots(model, cache_bytes)
        self.drafter = Drafter(model) if gains_from_drafts(model) else None
        self.tokens_read = 0  # by all passes so far
        self._arrivals: deque[Job] = deque()
        self._fixed_chunk = chunk
        self._parameters = model.parameter_count
        self._scheduler = Scheduler(self.cache, long_prompt=self._chunk(writers=1, readers=1))

    def complete(self, *requests: Request) -> list[Chunk]:
        """Each request's whole completion, in order."""
        return joined(list(self.stream(*requests)))

    def stream(self, *requests: Request) -> Iterator[Chunk]:
        """The chunks as they are written. Several streams may be open, and share their passes."""
        arrived: deque[Chunk | Exception] = deque()
        job = self.submit(self.prepare(requests), arrived.append)
        unfinished = len(requests)
        try:
            while unfinished:
                while not arrived:
                    self.step()
                if isinstance(chunk := arrived.popleft(), Exception):
                    raise chunk
                unfinished -= chunk.finish is not None
                yield chunk
        finally:
            job.cancel()

    def prepare(self, requests: Sequence[Request]) -> list[Completion]:
        """Tokenize and check the requests. Runs no model."""
        return [Completion(self.model, request, index) for index, request in enumerate(requests)]

    def submit(
        self,
        completions: Sequence[Completion],
        listener: Callable[[Chunk | Exception], None],
        owner: Hashable = None,
        urgent: bool = False,
    ) -> Job:
        """`step` gives `listener` each chunk, or the one exception that ends the job."""
        job = Job(deque(completions), listener, owner, urgent)
        self._arrivals.append(job)
        return job

    def abort(self, error: Exception) -> None:
        """End every job with `error`."""
        for job in [*self._scheduler.jobs, *self._arrivals.copy()]:
            job.fail(error)

    @property
    def busy(self) -> bool:
        return bool(self._arrivals or self._scheduler.jobs)

    @property
    def load(self) -> int:
        """The completions that are waiting or running."""
        jobs = {*self._arrivals.copy(), *self._scheduler.jobs}
        return sum(len(job.waiting) + job.running for job in jobs if not job.cancelled)

    def groups(self) -> list[list[Running]]:
        """Admit the newcomers, and return each set of completions that is ready for a pass."""
        while self._arrivals:
            self._scheduler.jobs.append(self._arrivals[0])
            self._arrivals.popleft()
        self._scheduler.admit()
        return self._scheduler.groups()

    def step(self) -> None:
        """One pass for everybody."""
        for group in self.groups():
            self.advance(group)

    @torch.inference_mode()
    def advance(self, group: list[Running], pause: Callable[[], None] = lambda: None) -> None:
        """One pass for `group`. `pause` is called in each block, and may advance other groups."""
        for running in [each for each in group if not each.completion.needs_model]:
            self._deliver(running, running.completion.open())
        if spans := self._scheduler.plan([r for r in group if not r.retired], self._chunk):
            for running in spans:
                running.in_pass = True
            try:
                self._run(spans, pause)
            finally:
                for running in spans:
                    running.in_pass = False

    def _chunk(self, writers: int, readers: int) -> int:
        fewest, most = _CHUNK_RANGE
        usual, crowded = _WORK_AMONG_WRITERS
        work = min(usual * max(readers / writers, 1), crowded) if writers else _WORK_ALONE
        tokens = int(work / self._parameters) // fewest * fewest
        return self._fixed_chunk or min(max(tokens, fewest), most)

    def _run(self, spans: dict[Running, Span], pause: Callable[[], None]) -> None:
        def carry_on() -> None:
            pause()
            if any(each.retired for each in spans) or all(each.job.cancelled for each in spans):
                raise _DroppedError

        try:
            drafted = self._with_guesses(spans, carry_on)
            results = batch.run(self.model, self.cache, list(drafted.values()), carry_on)
        except _DroppedError:
            return
        except Exception as error:
            if len(spans) == 1:
                next(iter(spans)).job.fail(error)
            else:  # one by one, so that only the culprit fails
                for running, span in spans.items():
                    if not running.retired:
                        self._run({running: span}, pause)
            return
        for (running, span), logits in zip(drafted.items(), results, strict=True):
            self.tokens_read += len(span.ids)
            if guesses := span.ids[len(spans[running].ids) :]:
                self._check(running, guesses, logits)
            elif span.wanted:
                self._read(running, logits)

    def _with_guesses(
        self, spans: dict[Running, Span], pause: Callable[[], None]
    ) -> dict[Running, Span]:
        """Only a lone writer gains: several already share each reading of the weights."""
        [(running, span), *others] = spans.items()
        if others or not self.drafter or len(span.ids) > 1 or running.quarantined:
            return spans
        ids = span.ids + self.drafter.guess(running.completion, self.cache, span.slot, pause)
        return {running: Span(span.slot, ids, wanted=len(ids))} if ids[1:] else spans

    def _check(self, running: Running, guesses: list[int], logits: Tensor) -> None:
        """Write one token from each row, for as long as the rows were for the tokens written."""
        ids, known = running.completion.ids, len(running.completion.ids)
        for right, row in enumerate(logits.split(1)):
            self._read(running, row)
            if (
                running.retired
                or running.job.cancelled
                or ids[known + right :] != guesses[right:][:1]
            ):
                break
        if self.drafter and not running.retired:
            self.drafter.learn(right)
        del running.slot.ids[known + right :]

    def _read(self, running: Running, logits: Tensor) -> None:
        try:
            self._deliver(running, running.completion.read(logits))
        except FloatingPointError as error:
            # An earlier request may have left NaN in this slot, or in the one that it copied.
            self.cache.wipe(running.slot)
            if running.quarantined:
                running.job.fail(error)
            running.quarantined = True
        except Exception as error:
            running.job.fail(error)

    def _deliver(self, running: Running, chunks: list[Chunk]) -> None:
        if running.completion.finish:
            self._scheduler.retire(running)
        for chunk in chunks:
            if not running.job.cancelled:
                running.job.listener(chunk)
