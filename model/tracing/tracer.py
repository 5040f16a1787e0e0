"""One round of the `generate` listing, run with hooks: the text, the pass and the sampler."""

import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import torch
from cachetools import LRUCache, cachedmethod
from torch import Tensor

from gptwalk.model.assembly.language_model import LanguageModel, Prompt
from gptwalk.model.base.errors import UserError
from gptwalk.model.parts.settings import Settings
from gptwalk.model.recording.foreign import Foreign
from gptwalk.model.tracing.edits import Edit
from gptwalk.model.tracing.forward_pass import ForwardPass
from gptwalk.model.tracing.gradients import Gradients
from gptwalk.model.tracing.listed_pass import ListedPass
from gptwalk.model.tracing.listed_program import ListedProgram
from gptwalk.model.tracing.listing import HookPoint
from gptwalk.model.tracing.program import Program
from gptwalk.model.tracing.recorded_pass import RecordedPass
from gptwalk.model.tracing.recorded_program import RecordedProgram
from gptwalk.model.tracing.tables import LOGITS
from gptwalk.model.tracing.tensor_cache import TensorCache

MAX_TOKENS = 1024  # in a traced pass: one block's attention grows with their square
WHOLE_BELOW = 96 * 2**20
DEFAULT_SETTINGS = Settings(seed=0)
_KEPT_VALUES = 2**20  # in remembered rounds: 19 of GPT-2's, or a whole class's of a small model
_LOGIT_ROWS = 128  # computed at a time


@dataclass(frozen=True)
class Trace:
    forward: ForwardPass
    settings: Settings
    around: Mapping[str, Any]  # the values of the steps before and after the forward pass
    drawn: int  # what the sampler drew, even if another token was picked in its place

    @property
    def program(self) -> Program:
        return self.forward.program

    @property
    def ids(self) -> list[int]:
        """All the ids so far, those cropped from the window included."""
        ids: list[int] = self.around[self.program.at("ids").step]
        return ids

    def shape(self, point: HookPoint) -> tuple[int, ...]:
        """The value's shape, less the batch axis."""
        if point == LOGITS:
            return len(self.forward.window), self.forward.model.tokenizer.size
        if point.step in self.around:
            return tuple(torch.as_tensor(self.around[point.step]).shape)
        return tuple(self.forward.value(point).shape)

    def tensor(
        self,
        step: str,
        layer: int | None = None,
        head: int | None = None,
        rows: slice = slice(None),
        cols: slice = slice(None),
        gradient: bool = False,
    ) -> Tensor:
        """A step's value as a matrix with a row for each position. The sampler has one row.

        Without a head, queries, keys, values and their blend show all heads side by side.
        With `gradient`, it is the gradient of the window's mean loss with respect to that value.
        """
        point = self.program.point(step, layer, head)
        source = Gradients(self.forward) if gradient else self.forward
        if isinstance(source, Gradients):
            source.check(point)
        if point == LOGITS:
            start, stop, _ = rows.indices(len(self.forward.window))
            starts = range(start, stop, _LOGIT_ROWS)
            chunks = (slice(first, min(first + _LOGIT_ROWS, stop)) for first in starts)
            return torch.cat([source.logits(chunk)[:, cols].clone() for chunk in chunks])
        if step in self.around:
            value = torch.as_tensor(self.around[step], dtype=torch.float32)
            is_ids = self.program.steps[step].step.axis == "id"
            return (value.reshape(-1, 1) if is_ids else value[None])[rows, cols]
        value = source.value(point)
        if value.ndim == 2:
            return value[rows, cols]
        if head is not None:
            return value[head, rows, cols]
        if self.program.steps[step].step.axis == "key":
            raise UserError(f"{step} needs a head, from 0 to {len(value) - 1}.", param="head")
        return value[:, rows].transpose(0, 1).flatten(1)[:, cols]

    def size(self, step: str, layer: int | None = None, head: int | None = None) -> tuple[int, int]:
        """The rows and columns of `tensor`, without computing any logits."""
        if step == LOGITS.step:
            rows, cols = self.shape(LOGITS)
        else:
            rows, cols = self.tensor(step, layer, head).shape
        return rows, cols


def _values_in(trace: Trace) -> int:
    """Roughly: the length of a row of the sampler, and of the text with its patches."""
    patches = sum(len(edit.source or ()) for edit in trace.forward.edits)
    return 4096 + trace.forward.model.tokenizer.size + len(trace.ids) + patches


class Tracer:
    def __init__(
        self,
        model: LanguageModel,
        cache: TensorCache | None = None,
        whole_below: int = WHOLE_BELOW,
        pause: Callable[[], None] = lambda: None,
    ) -> None:
        """`pause` is called between lines. It may run other work, or raise to abandon the pass."""
        self.model = model
        network = model.network
        is_foreign = isinstance(network, Foreign)
        self.program: Program = (
            RecordedProgram(network) if isinstance(network, Foreign) else ListedProgram(network)
        )
        self._pass: Callable[..., ForwardPass] = RecordedPass if is_foreign else ListedPass
        self.cache = cache or TensorCache()
        self._rounds: LRUCache[Any, Trace] = LRUCache(_KEPT_VALUES, _values_in)
        self._lock = threading.Lock()
        self._shared = (self.cache, whole_below, pause)

    def forward(self, window: Sequence[int], edits: Sequence[Edit] = ()) -> ForwardPass:
        """One pass by itself. Nothing runs until a value is asked for."""
        if len(window) > MAX_TOKENS:
            raise UserError(
                f"A trace takes up to {MAX_TOKENS:,} tokens, and this one would read "
                f"{len(window):,}. Shorten the text, or use /v1/completions, which takes more.",
                code="trace_too_long",
                param="prompt",
            )
        for edit in edits:
            self._check(edit, len(window))
        return self._pass(self.model, self.program, tuple(window), tuple(edits), *self._shared)

    def trace(
        self,
        prompt: Prompt,
        edits: Sequence[Edit] = (),
        settings: Settings = DEFAULT_SETTINGS,
        generated: Sequence[int] = (),
        picked: int | None = None,
    ) -> Trace:
        """The round that writes the next token, after earlier rounds wrote `generated`.

        A `picked` token takes the place of the one that is drawn.
        """
        prompt = prompt if isinstance(prompt, str) else tuple(prompt)
        return self._round(prompt, tuple(edits), settings, tuple(generated), picked)

    # One picture takes several requests, and each would tokenize and sample again.
    @cachedmethod(lambda self: self._rounds, lock=lambda self: self._lock)
    def _round(
        self,
        prompt: Prompt,
        edits: Sequence[Edit],
        settings: Settings,
        generated: Sequence[int],
        picked: int | None,
    ) -> Trace:
        model = self.model
        model.check_ids(generated, "generated")
        model.check_ids([picked or 0], "picked")
        drawn: list[int] = []
        around: dict[str, Any] = {}
        passes: list[ForwardPass] = []

        def hook(step: str, value: Any) -> Any:
            if self.program.role(step) == "drawn token":
                drawn.append(value)
                value = value if picked is None else picked
            # The ids are the loop's only state, so adding to them resumes it at a later round.
            around[step] = [*value, *generated] if self.program.role(step) == "ids" else value
            return around[step]

        def next_logits(window: list[int]) -> Tensor:
            passes.append(self.forward(window, edits))
            return passes[0].value(LOGITS)[0]

        recording = SimpleNamespace(
            encode=model.encode, context=model.context, next_logits=next_logits, decode=model.decode
        )
        self.program.generate.bind(hook)(recording, prompt, 1, settings)
        return Trace(passes[0], settings, around, drawn[0])

    def _check(self, edit: Edit, length: int) -> None:
        borrowed = length if edit.source is None else len(self.model.encode(edit.source))
        if borrowed > length:
            raise UserError(
                f"The patch's source has {borrowed:,} tokens, and the prompt only {length:,}.",
                param="edits",
            )
        edit.check(self.program, borrowed)
