"""What OpenAI's requests for text share, and how they become the engine's."""

import secrets
import time
from abc import abstractmethod
from collections.abc import AsyncIterable, AsyncIterator, Callable, Sequence
from dataclasses import replace
from typing import Annotated, Any, Protocol

from pydantic import Field, model_validator

from gptwalk.model.assembly.language_model import LanguageModel
from gptwalk.model.base.errors import UserError
from gptwalk.model.engine.requests import Chunk, Request
from gptwalk.model.parts.settings import Settings, fresh_seed
from gptwalk.model.text.tokenizer import Tokenizer
from gptwalk.server.schemas.base import Ask, Reply, Text
from gptwalk.server.web import limits

EVENT = "data: {}\n\n"
Stop = Annotated[str, Field(max_length=limits.STOP_LENGTH)]
MaxTokens = Annotated[int, Field(ge=0, le=limits.MAX_TOKENS)]
Logprobs = Annotated[int, Field(ge=0, le=limits.LOGPROBS)]


class OpenAIAsk(Ask, frozen=True):
    @model_validator(mode="before")
    @classmethod
    def _null_means_default(cls, fields: Any) -> Any:
        if not isinstance(fields, dict):
            return fields
        return {name: value for name, value in fields.items() if value is not None}


class StreamOptions(OpenAIAsk, frozen=True):
    include_usage: bool = False
    include_obfuscation: bool = False  # padding for the wire, which no client reads


class Usage(Reply):
    prompt_tokens: int
    completion_tokens: int
    total_tokens: int


class GenerationReply(Reply):
    """A whole response, or one event of a stream."""

    id: str
    object: str
    created: int
    model: str
    choices: Sequence[Any] = ()
    usage: Usage | None = None


class GenerationAsk(OpenAIAsk, frozen=True):
    model: Text
    temperature: float = 1.0
    top_p: float = 1.0
    top_k: int = 0
    seed: int = Field(default_factory=fresh_seed)
    n: int = Field(default=1, ge=1, le=limits.CHOICES)
    stop: Stop | Annotated[list[Stop], Field(max_length=limits.STOPS, fail_fast=True)] = []
    logit_bias: dict[int, float] = {}
    presence_penalty: float = 0.0
    frequency_penalty: float = 0.0
    repetition_penalty: float = 1.0
    min_p: float = 0.0
    ignore_eos: bool = False
    stream: bool = False
    stream_options: StreamOptions = StreamOptions()
    # These change nothing.
    user: Text = ""
    safety_identifier: Text = ""
    service_tier: Text = ""
    prompt_cache_key: Text = ""
    prompt_cache_retention: Text = ""

    @abstractmethod
    def originals(self, model: LanguageModel) -> list[Request]:
        """One request for each prompt, made by `_request`."""

    @abstractmethod
    def wording(self, tokenizer: Tokenizer, prompt_tokens: int) -> Wording: ...

    def choices(self, originals: Sequence[Request]) -> list[Request]:
        """Each prompt `n` times, in the order of the choices' indices."""
        tokens = sum(
            (each.max_tokens + each.echo * len(each.prompt)) * (1 + (each.logprobs or 0))
            for each in originals
        )
        for amount, most, what in (
            (len(originals) * self.n, limits.CHOICES, "choices (prompts times n)"),
            (tokens * self.n, limits.REPLY_TOKENS, "tokens, counting each alternative in logprobs"),
        ):
            if amount > most:
                raise UserError(
                    f"This request asks for {amount:,} {what}, and the limit is {most:,}. "
                    "Split it into several."
                )
        return [
            replace(each, settings=replace(each.settings, choice=choice))
            for each in originals
            for choice in range(self.n)
        ]

    def _request(
        self, model: LanguageModel, ids: list[int], max_tokens: int, param: str
    ) -> Request:
        if len(ids) > model.context:
            raise UserError(
                f"The prompt has {len(ids):,} tokens, and {self.model} reads at most "
                f"{model.context:,}. Shorten it.",
                code="context_length_exceeded",
                param=param,
            )
        top_k = 0 if self.top_k == -1 else self.top_k  # other servers' way to keep every token
        return Request(
            ids,
            max_tokens,
            Settings(self.temperature, top_k, self.top_p, self.seed),
            stop=[self.stop] if isinstance(self.stop, str) else self.stop,
            ignore_eos=self.ignore_eos,
            logit_bias=self.logit_bias,
            presence_penalty=self.presence_penalty,
            frequency_penalty=self.frequency_penalty,
            repetition_penalty=self.repetition_penalty,
            min_p=self.min_p,
        )


class Wording(Protocol):
    """Turns one request's chunks into its reply."""

    def whole(self, chunks: Sequence[Chunk]) -> str:
        """The JSON, from one joined chunk for each choice."""

    def events(self, batches: AsyncIterable[list[Chunk]]) -> AsyncIterator[str]:
        """The server-sent events, as the chunks arrive."""


class Choices:
    """The wording of completions and of chats, which differ only inside a choice."""

    def __init__(
        self,
        ask: GenerationAsk,
        prefix: str,
        kind: str,
        prompt_tokens: int,
        choice: Callable[[Chunk], Reply],
    ) -> None:
        self._ask, self._read, self._choice = ask, prompt_tokens, choice
        self._envelope = GenerationReply(
            id=f"{prefix}-{secrets.token_hex(12)}",
            object=kind,
            created=int(time.time()),
            model=ask.model,
        )

    def whole(self, chunks: Sequence[Chunk]) -> str:
        return self._json(chunks, written=sum(each.written for each in chunks))

    async def events(self, batches: AsyncIterable[list[Chunk]]) -> AsyncIterator[str]:
        written = 0
        async for chunks in batches:
            written += sum(chunk.written for chunk in chunks if chunk.finish)
            yield "".join(EVENT.format(self._json([chunk])) for chunk in chunks)
        if self._ask.stream_options.include_usage:
            yield EVENT.format(self._json([], written))
        yield EVENT.format("[DONE]")

    def _json(self, chunks: Sequence[Chunk], written: int | None = None) -> str:
        """With `written`, the reply carries the usage."""
        reply, read = self._envelope.model_copy(), self._read
        reply.choices = [self._choice(chunk) for chunk in chunks]
        if written is not None:
            total = read + written
            reply.usage = Usage(prompt_tokens=read, completion_tokens=written, total_tokens=total)
        return reply.model_dump_json()


def spelling(data: bytes) -> str:
    """A token's text. One that is not whole characters is spelt as bytes, to stay distinct."""
    try:
        return data.decode()
    except UnicodeDecodeError:
        return "bytes:" + "".join(f"\\x{byte:02x}" for byte in data)
