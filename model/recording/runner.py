"""Running a module that is not ours, and saying where it fails."""

import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from itertools import chain
from typing import Self

import torch
from torch import Tensor, nn

from gptwalk.model.base.errors import UserError
from gptwalk.model.recording.calling import Calling
from gptwalk.model.recording.pacing import Interrupted, Paced
from gptwalk.model.recording.sources import Sources
from gptwalk.model.recording.tape import Op, Recorder, Value

_LENGTHS = ((7, 5), (3, 2))  # of two trial passes: the second pair is for the shortest contexts


class CodeError(UserError):
    """The model's own code raised `cause`, after the operations that `ran`."""

    def __init__(
        self, cause: BaseException, sources: Sources, ran: list[Op], failed: Op | None
    ) -> None:
        self.sources, self.ran, self.failed = sources, ran, failed
        self.place = sources.place_of_error(cause)
        self.said = traceback.format_exception_only(cause)[-1].strip()
        operands = failed.inputs if failed else []
        self.shapes = [(sources.name_of(each), tuple(each.tensor.shape)) for each in operands]
        where = f"{sources.name(self.place.file)}:{self.place.line}: " if self.place else ""
        met = "; ".join(f"{name} is {'×'.join(map(str, shape))}" for name, shape in self.shapes)
        self.said_in_full = self.said + (f" (Here {met}.)" if met else "")
        super().__init__(where + self.said_in_full, code="model_failed", param="model")


@dataclass(frozen=True, eq=False)
class Tape:
    recorder: Recorder
    ids: Value
    reply: Value  # the logits, in whatever shape the model returned them
    logits: Tensor  # (B, T, V)


@dataclass(frozen=True, eq=False)
class Runner:
    module: nn.Module
    sources: Sources
    calling: Calling
    lengths: tuple[int, int] = _LENGTHS[0]
    tokens: int = 2  # how many ids it can read
    is_random: bool = False  # even in eval mode

    @classmethod
    def found(cls, module: nn.Module, sources: Sources, seen: Calling | None) -> Self:
        """By trying each way to call `module`. If none works, the one that got furthest raises."""
        failures: list[CodeError] = []
        for lengths in _LENGTHS:
            for calling in Calling.guesses(seen):
                try:
                    if runner := cls(module, sources, calling, lengths)._tried():
                        return runner
                except CodeError as error:
                    failures.append(error)
        if failures and (furthest := max(failures, key=lambda each: len(each.ran))).place:
            raise furthest
        raise UserError(
            f"{type(module).__name__} does not work as a language model: called with a batch of "
            "ids, it must return logits for every position, alone or in a tuple.",
            code="unsupported_model",
            param="model",
        )

    @property
    def device(self) -> torch.device:
        tensors = chain(self.module.parameters(), self.module.buffers())
        return next(tensors, torch.empty(0)).device

    def sample(self, length: int, seed: int = 0) -> Tensor:
        """(1, length) ids, all different if the vocabulary allows."""
        order = torch.randperm(self.tokens, generator=torch.Generator().manual_seed(seed))
        return order.repeat(length)[None, :length].to(self.device)

    def logits(self, ids: Tensor, pause: Callable[[], None] = lambda: None) -> Tensor:
        """(B, T) -> (B, T, V), with nothing recorded."""
        with self.guarded(None), Paced(pause).running():
            reply = self.calling(self.module, ids)
        return self.calling.by_row(self._logits_in(reply, ids), *ids.shape)

    def record(self, ids: Tensor, recorder: Recorder | None = None) -> Tape:
        recorder = recorder or Recorder()
        with self.guarded(recorder):
            with torch.inference_mode(False):
                ids = ids.clone()
            start = recorder.value(ids)
            reply = recorder.run(lambda: self.calling(self.module, ids))
        logits = self._logits_in(reply, ids)
        by_row = self.calling.by_row(logits, *ids.shape)
        return Tape(recorder, start, recorder.value(logits), by_row)

    @contextmanager
    def guarded(self, recorder: Recorder | None) -> Iterator[None]:
        """Every pass of a random model draws the same numbers, and none of them is the caller's."""
        try:
            with seeded(0, self.device) if self.is_random else nullcontext():
                yield
        except Interrupted as interrupted:
            raise interrupted.__cause__ or interrupted from None
        except UserError:
            raise
        except (Exception, SystemExit) as error:
            ran = [*recorder.ops.values()] if recorder else []
            failed = recorder.failed if recorder else None
            raise CodeError(error, self.sources, ran, failed) from error

    def _logits_in(self, reply: object, ids: Tensor) -> Tensor:
        if (logits := self.calling.logits_in(reply, *ids.shape)) is None:
            raise _NoLogitsError("The model returned no logits for this text.", param="prompt")
        return logits

    def _tried(self) -> Self | None:
        turned = replace(self, calling=replace(self.calling, arrangement="sequence first"))
        try:
            runner = self._measured()
        except _NoLogitsError:
            return None
        except CodeError:
            if found := turned._if_it_mixes():
                return found
            raise
        # Given (1, T), a model that wants (T, B) reads T texts of one token, all at position 0.
        same = runner.logits(runner.sample(1).expand(1, self.lengths[0]).contiguous())
        if torch.allclose(same[:, :1], same, atol=1e-6) and not runner.mixes():
            return turned._if_it_mixes() or runner
        return runner

    def _measured(self) -> Self:
        ids = torch.arange(self.lengths[0], device=self.device)[None] % 2
        with seeded(0, self.device):
            draws = self.record(ids).logits, self.logits(ids)
        tables = [each for each in self.module.modules() if isinstance(each, nn.Embedding)]
        tokens = draws[0].shape[-1]
        tokens = min(tokens, max((table.num_embeddings for table in tables), default=tokens))
        is_random = not torch.allclose(draws[0], draws[1], rtol=0, atol=0, equal_nan=True)
        return replace(self, tokens=tokens, is_random=is_random)

    def _if_it_mixes(self) -> Self | None:
        try:
            runner = self._measured()
            return runner if runner.mixes() else None
        except UserError:
            return None

    def mixes(self) -> bool:
        """Whether the first token bears on the last one's logits."""
        ids = self.sample(self.lengths[0])
        other = torch.cat([(ids[:, :1] + 1) % self.tokens, ids[:, 1:]], 1)
        return not torch.equal(self.logits(ids)[:, -1], self.logits(other)[:, -1])


class _NoLogitsError(UserError):
    pass


@contextmanager
def seeded(seed: int, device: torch.device) -> Iterator[None]:
    gpus = [device] if device.type == "cuda" else []
    with torch.random.fork_rng(gpus):
        torch.default_generator.manual_seed(seed)
        for gpu in gpus:
            torch.cuda.default_generators[gpu.index].manual_seed(seed)
        yield


@contextmanager
def awakened(module: nn.Module) -> Iterator[None]:
    """For a while, matrices that start as zeros hold noise. Zeros would hide the data's flow."""
    dice = torch.Generator().manual_seed(0)
    zeros = [
        each.detach()
        for each in module.parameters()
        if each.ndim > 1 and not each.flatten()[:64].any() and not each.any()
    ]
    for each in zeros:
        each.copy_(torch.randn(each.shape, generator=dice) * each.shape[-1] ** -0.5)
    try:
        yield
    finally:
        for each in zeros:
            each.zero_()
