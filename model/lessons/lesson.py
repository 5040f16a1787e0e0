"""What a lesson is given, and how it watches its own listing run."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

from gptwalk.model.assembly.language_model import LanguageModel, Prompt
from gptwalk.model.base.errors import UnknownTextError, UserError, check_index
from gptwalk.model.parts.settings import Settings
from gptwalk.model.tracing.edits import Edit
from gptwalk.model.tracing.source import SourceCode
from gptwalk.model.tracing.tracer import DEFAULT_SETTINGS, Tracer

LONGEST_TEXT = 2000  # characters, in each of a lesson's fields

source_of = cache(SourceCode)


@dataclass(frozen=True)
class Desk:
    """The page's state, as far as a lesson reads it."""

    tracer: Tracer
    prompt: Prompt
    generated: Sequence[int] = ()
    edits: Sequence[Edit] = ()
    settings: Settings = DEFAULT_SETTINGS
    layer: int = 0
    head: int = 0
    row: int | None = None  # in the window
    token: int | None = None
    numbers: Sequence[float] = ()
    words: Sequence[str] = ()
    pause: Callable[[], None] = lambda: None

    @property
    def model(self) -> LanguageModel:
        return self.tracer.model

    def ids(self) -> list[int]:
        self.model.check_ids(self.generated, "generated")
        return [*self.model.encode(self.prompt), *self.generated]

    def window(self) -> list[int]:
        window = self.ids()[-self.model.context :]
        check_index("row", self.row, len(window))
        return window

    def field(self, index: int) -> str:
        """Empty if the user has written nothing there."""
        text = self.words[index] if index < len(self.words) else ""
        if len(text) > LONGEST_TEXT:
            raise UserError(
                f"A lesson reads up to {LONGEST_TEXT:,} characters, and this text has "
                f"{len(text):,}. Shorten it.",
                param="words",
            )
        if text.encode(errors="replace").decode() != text:
            raise UserError("This text is not valid Unicode.", param="words")
        return text

    def read(self, text: str) -> list[int]:
        """The ids of a field's text. What goes wrong is that field's fault, not the prompt's."""
        try:
            ids = self.model.tokenizer.encode(text)
        except UnknownTextError as error:
            named = ", ".join(f"“{each[:20]}”" for each in error.unknown[:5])
            raise UserError(f"This model has no token for {named}.", param="words") from None
        except UserError as error:
            raise UserError(str(error), param="words") from None
        if not ids:
            raise UserError(f"This model has no token for {text!r:.40}.", param="words")
        return ids

    def can_read(self, text: str) -> bool:
        try:
            return bool(self.read(text))
        except UserError:
            return False


@dataclass(frozen=True)
class Lesson:
    code: Sequence[Callable[..., Any]]  # the functions that ran, to be shown
    found: object  # a dataclass, for the lesson's picture


def unsuited(reason: str) -> UserError:
    return UserError(reason, code="unsupported_model", param="model")


def watched[F: Callable[..., Any]](function: F, note: Callable[[str, Any], object]) -> F:
    """`function`, compiled from its own source to call `note(name, value)` after each line."""

    def hook(name: str, value: Any) -> Any:
        note(name, value)
        return value

    bound: F = _binder(function)(hook, iter)
    return bound


@cache
def _binder(function: Callable[..., Any]) -> Callable[..., Any]:
    source = source_of(function)
    return source.hooked({(a.line, a.variable): a.variable for a in source.assignments}, [])
