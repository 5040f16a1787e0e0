"""Continuous batching: completions join and leave between passes of the model."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence

import torch
from torch import Tensor

from gptwalk.model.engine import batch
from gptwalk.model.engine.batch import Span
from gptwalk.model.engine.cache import DEFAULT_BYTES, Cache
from gptwalk.model.engine.completion import Completion
from gptwalk.model.engine.requests import Chunk, Request, joined
from gptwalk.model.engine.scheduler import Job, Running, Scheduler
from gptwalk.model.language_model import LanguageModel

# Prompt tokens in one pass, times the model's parameters: GPT-2 reads 256 tokens at a time when
# nobody is writing. Writers wait for the pass, so beside them it reads 32, or up to 128 if the
# readers outnumber them.
_WORK_AMONG_WRITERS = (4e9, 16e9)
_WORK_ALONE = 32e9
_CHUNK_RANGE = (16, 1024)


class Engine:
    """Writes what the plain `generate` loop writes, for many requests at once.

    `submit` and `Job.cancel` may be called from any thread, and the rest from one at a time.
    """

    def __init__(
        self, model: LanguageModel, cache_bytes: int = DEFAULT_BYTES, chunk: int | None = None
    ) -> None:
        """`chunk` fixes how many prompt tokens one pass may read."""
        self.model = model
        self.cache = Cache(model, cache_bytes)
        self.tokens_read = 0  # by all passes so far
        self._scheduler = Scheduler(self.cache)
        self._arrivals: deque[Job] = deque()
        self._fixed_chunk = chunk
        self._parameters = model.parameter_count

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
        urgent: bool = False,
    ) -> Job:
        """`step` gives `listener` each chunk, or the one exception that ends the job."""
        job = Job(deque(completions), listener, urgent)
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

    @torch.inference_mode()
    def step(self) -> None:
        """Run the model once."""
        while self._arrivals:
            self._scheduler.jobs.append(self._arrivals[0])
            self._arrivals.popleft()
        self._scheduler.admit()
        for running in [
            each for each in self._scheduler.running if not each.completion.needs_model
        ]:
            self._deliver(running, running.completion.open())
        if spans := self._scheduler.plan(self._chunk):
            self._run(spans)

    def _chunk(self, writers: int, readers: int) -> int:
        fewest, most = _CHUNK_RANGE
        usual, crowded = _WORK_AMONG_WRITERS
        work = min(usual * max(readers / writers, 1), crowded) if writers else _WORK_ALONE
        tokens = int(work / self._parameters) // fewest * fewest
        return self._fixed_chunk or min(max(tokens, fewest), most)

    def _run(self, spans: dict[Running, Span]) -> None:
        try:
            results = batch.run(self.model, self.cache, list(spans.values()))
        except Exception as error:
            if len(spans) == 1:
                next(iter(spans)).job.fail(error)
            else:  # one by one, so that only the culprit fails
                for running, span in spans.items():
                    self._run({running: span})
            return
        for (running, span), logits in zip(spans.items(), results, strict=True):
            self.tokens_read += len(span.ids)
            if span.wanted:
                self._advance(running, logits)

    def _advance(self, running: Running, logits: Tensor) -> None:
        try:
            self._deliver(running, running.completion.read(logits))
        except FloatingPointError as error:
            # The NaN may be another's: left in this slot, or copied with a prefix.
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
