"""What goes into the engine, and what comes out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from gptwalk.model.assembly.language_model import Prompt
from gptwalk.model.base.errors import UserError
from gptwalk.model.parts.settings import Settings

MAX_PENALTY = 2.0
MAX_BIAS = 100.0
MAX_REPETITION = 100.0
Finish = Literal["length", "stop"]


@dataclass(frozen=True)
class Request:
    """One completion. A prompt longer than the context is cropped, as in the plain loop."""

    prompt: Prompt
    max_tokens: int
    settings: Settings = field(default_factory=Settings)
    stop: Sequence[str] = ()
    ignore_eos: bool = False  # write on past the token that ends a document
    logit_bias: Mapping[int, float] = field(default_factory=dict)
    presence_penalty: float = 0.0
    frequency_penalty: float = 0.0
    repetition_penalty: float = 1.0  # shrinks the logit of each token that the text already has
    min_p: float = 0.0  # drop tokens less likely than this share of the likeliest
    logprobs: int | None = None  # score each token, and list this many of the likeliest with it
    echo: bool = False  # the prompt comes out first
    recorded: Sequence[int] = ()  # these come out as if they were chosen, then `max_tokens` more

    def __post_init__(self) -> None:
        for name in ("max_tokens", "logprobs"):
            if (count := getattr(self, name) or 0) < 0:
                raise UserError(f"{name} must be 0 or more, not {count}.", param=name)
        if not 0 <= self.min_p <= 1:
            raise UserError(f"min_p must be from 0 to 1, not {self.min_p}.", param="min_p")
        if not 1 / MAX_REPETITION <= (value := self.repetition_penalty) <= MAX_REPETITION:
            bounds = f"from {1 / MAX_REPETITION:g} to {MAX_REPETITION:g}"
            message = f"repetition_penalty must be {bounds}, not {value}."
            raise UserError(message, param="repetition_penalty")
        for name, values, most in (
            ("presence_penalty", [self.presence_penalty], MAX_PENALTY),
            ("frequency_penalty", [self.frequency_penalty], MAX_PENALTY),
            ("logit_bias", self.logit_bias.values(), MAX_BIAS),
        ):
            for value in values:
                if not abs(value) <= most:
                    message = f"{name} must be from {-most:g} to {most:g}, not {value}."
                    raise UserError(message, param=name)


@dataclass(frozen=True, slots=True)
class Score:
    """The model's own opinion of a token, before bias, penalties, temperature and filters."""

    id: int
    logit: float
    logprob: float


@dataclass(frozen=True, slots=True)
class Token:
    id: int
    offset: int  # characters before it, counted from the start of the prompt
    score: Score | None = None  # None unless asked for, and for a prompt's first token
    best: tuple[Score, ...] = ()  # the likeliest tokens at its position


@dataclass(frozen=True, slots=True)
class Chunk:
    """The next part of a completion. Its text lags its tokens while any is held back."""

    index: int  # which of the requests that were submitted together
    text: str
    tokens: tuple[Token, ...]
    written: int  # tokens generated so far
    finish: Finish | None = None


def joined(chunks: Sequence[Chunk]) -> list[Chunk]:
    """All of each request's chunks as one, in the order of the requests."""
    grouped: dict[int, list[Chunk]] = {}
    for chunk in chunks:
        grouped.setdefault(chunk.index, []).append(chunk)
    return [
        replace(
            parts[-1],
            text="".join(part.text for part in parts),
            tokens=tuple(token for part in parts for token in part.tokens),
        )
        for _, parts in sorted(grouped.items())
    ]
