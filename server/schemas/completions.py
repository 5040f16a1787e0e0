"""/v1/completions: its request and its choices."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Annotated, Any, Self

from pydantic import Field, field_validator

from gptwalk.model.assembly.language_model import LanguageModel
from gptwalk.model.base.errors import UserError
from gptwalk.model.engine.requests import Chunk, Finish, Request, Token
from gptwalk.model.text.tokenizer import Tokenizer
from gptwalk.server.schemas.base import Ids, Reply, Text
from gptwalk.server.schemas.generation import (
    Choices,
    GenerationAsk,
    Logprobs,
    MaxTokens,
    spelling,
)
from gptwalk.server.web import limits


class TokenLogprobs(Reply):
    tokens: list[str]
    token_logprobs: list[float | None]
    top_logprobs: list[dict[str, float] | None]
    text_offset: list[int]

    @classmethod
    def of(cls, tokens: Sequence[Token], tokenizer: Tokenizer) -> Self:
        def name(token: int) -> str:
            return spelling(tokenizer.token_bytes(token))

        return cls(
            tokens=[name(each.id) for each in tokens],
            token_logprobs=[each.score.logprob if each.score else None for each in tokens],
            top_logprobs=[
                {name(s.id): s.logprob for s in (*each.best, each.score)} if each.score else None
                for each in tokens
            ],
            text_offset=[each.offset for each in tokens],
        )


class TextChoice(Reply):
    text: str
    index: int
    logprobs: TokenLogprobs | None
    finish_reason: Finish | None


class CompletionAsk(GenerationAsk, frozen=True):
    prompt: Annotated[list[Text | Ids], Field(max_length=limits.CHOICES, fail_fast=True)] = [""]
    max_tokens: MaxTokens = 16
    logprobs: Logprobs | None = None
    echo: bool = False
    suffix: Text = ""
    best_of: int = Field(default=1, ge=1)

    @field_validator("prompt", mode="before", json_schema_input_type=Text | Ids | list[Text | Ids])
    @classmethod
    def _as_several(cls, prompt: Any) -> Any:
        several = isinstance(prompt, list) and prompt and isinstance(prompt[0], str | list)
        return prompt if several else [prompt]

    def originals(self, model: LanguageModel) -> list[Request]:
        if self.suffix:
            message = "suffix is not supported: these models only continue a text."
            raise UserError(message, code="unsupported_parameter", param="suffix")
        if self.best_of > self.n:
            message = "best_of above n is not supported. Raise n, and compare the logprobs."
            raise UserError(message, code="unsupported_parameter", param="best_of")
        requests = (
            self._request(model, model.encode(prompt), self.max_tokens, "prompt")
            for prompt in self.prompt
        )
        return [replace(each, logprobs=self.logprobs, echo=self.echo) for each in requests]

    def wording(self, tokenizer: Tokenizer, prompt_tokens: int) -> Choices:
        choice = partial(self._choice, tokenizer)
        return Choices(self, "cmpl", "text_completion", prompt_tokens, choice)

    def _choice(self, tokenizer: Tokenizer, chunk: Chunk) -> TextChoice:
        scores = None if self.logprobs is None else TokenLogprobs.of(chunk.tokens, tokenizer)
        return TextChoice(
            text=chunk.text, index=chunk.index, logprobs=scores, finish_reason=chunk.finish
        )
