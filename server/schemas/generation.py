"""What OpenAI's two kinds of completion request share, and how they become the engine's."""

import secrets
import time
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Any

from pydantic import Field, model_validator

from gptwalk.model.engine.requests import Chunk, Request
from gptwalk.model.errors import UserError
from gptwalk.model.language_model import LanguageModel
from gptwalk.model.settings import Settings, fresh_seed
from gptwalk.model.text.tokenizer import Tokenizer
from gptwalk.server import limits
from gptwalk.server.schemas.base import Ask, Reply, Text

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
    ignore_eos: bool = False
    stream: bool = False
    stream_options: StreamOptions = StreamOptions()
    user: Text = ""

    @abstractmethod
    def originals(self, model: LanguageModel) -> list[Request]:
        """One request for each prompt, made by `_request`."""

    @abstractmethod
    def envelope(self) -> GenerationReply:
        """The reply, less its choices and usage."""

    @abstractmethod
    def choice(self, chunk: Chunk, tokenizer: Tokenizer) -> Reply: ...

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
        return Request(
            ids,
            max_tokens,
            Settings(self.temperature, self.top_k, self.top_p, self.seed),
            stop=[self.stop] if isinstance(self.stop, str) else self.stop,
            ignore_eos=self.ignore_eos,
            logit_bias=self.logit_bias,
            presence_penalty=self.presence_penalty,
            frequency_penalty=self.frequency_penalty,
        )

    def _envelope(self, prefix: str, kind: str) -> GenerationReply:
        name = f"{prefix}-{secrets.token_hex(12)}"
        return GenerationReply(id=name, object=kind, created=int(time.time()), model=self.model)


def spelling(data: bytes) -> str:
    """A token's text. One that is not whole characters is spelt as bytes, to stay distinct."""
    try:
        return data.decode()
    except UnicodeDecodeError:
        return "bytes:" + "".join(f"\\x{byte:02x}" for byte in data)
