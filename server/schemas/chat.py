"""/v1/chat/completions: its request and its choices."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Annotated, Any, Literal, Self

from pydantic import Field

from gptwalk.model.assembly.language_model import LanguageModel
from gptwalk.model.base.errors import UserError
from gptwalk.model.engine.requests import Chunk, Finish, Request, Score, Token
from gptwalk.model.text.chat import Message
from gptwalk.model.text.tokenizer import Tokenizer
from gptwalk.server.schemas.base import Reply, Text
from gptwalk.server.schemas.generation import (
    Choices,
    GenerationAsk,
    Logprobs,
    MaxTokens,
    OpenAIAsk,
    spelling,
)
from gptwalk.server.web import limits

Nothing = Annotated[list[Any], Field(max_length=0)]


class TextPart(OpenAIAsk, frozen=True):
    type: Literal["text"]
    text: Text


class MessageAsk(OpenAIAsk, frozen=True):
    role: Literal["system", "developer", "user", "assistant"]
    content: Text | Annotated[list[TextPart], Field(fail_fast=True)]
    name: Text | None = None
    # Clients send a reply back as they hold it, with these empty.
    annotations: Nothing = []
    tool_calls: Nothing = []

    def message(self) -> Message:
        content = self.content
        text = content if isinstance(content, str) else "".join(part.text for part in content)
        return Message("system" if self.role == "developer" else self.role, text, self.name)


class TextFormat(OpenAIAsk, frozen=True):
    type: Literal["text"] = "text"


class Alternative(Reply):
    token: str
    logprob: float
    bytes: list[int]

    @classmethod
    def of(cls, score: Score, tokenizer: Tokenizer, **more: Any) -> Self:
        data = tokenizer.token_bytes(score.id)
        return cls(token=spelling(data), logprob=score.logprob, bytes=list(data), **more)


class Chosen(Alternative):
    top_logprobs: list[Alternative]


class ChatLogprobs(Reply):
    content: list[Chosen]
    refusal: None = None


class Said(Reply):
    # A client joins a stream's strings end to end, so only its first part names the role.
    role: Literal["assistant"] | None = Field(exclude_if=lambda role: role is None)
    content: str


class ChatChoice(Reply):
    index: int
    message: Said | None = Field(exclude_if=lambda said: said is None)
    delta: Said | None = Field(exclude_if=lambda said: said is None)
    logprobs: ChatLogprobs | None
    finish_reason: Finish | None


class ConversationAsk(GenerationAsk, frozen=True):
    """What a chat and a response share. Tools may be offered, and no model here calls one."""

    tools: list[dict[str, Any]] = []
    tool_choice: str | dict[str, Any] = "auto"
    parallel_tool_calls: bool = False
    metadata: dict[Text, Text] = {}

    def _conversation(
        self, model: LanguageModel, messages: Sequence[Message], most: int | None, param: str
    ) -> Request:
        """With no `most`, it runs until the model stops or the context is full."""
        refuse_call(self.tool_choice, "tool_choice")
        prompt = model.chat_prompt(messages)
        if len(prompt.text) > limits.PROMPT_LENGTH:
            raise UserError(
                f"The messages make {len(prompt.text):,} characters, and the limit is "
                f"{limits.PROMPT_LENGTH:,}. Shorten them.",
                code="context_length_exceeded",
                param=param,
            )
        ids = model.encode_chat(prompt)
        room = min(max(model.context - len(ids), 1), limits.MAX_TOKENS)
        request = self._request(model, ids, room if most is None else most, param)
        return replace(request, stop=[*request.stop, *prompt.stop])


def refuse_call(choice: object, param: str) -> None:
    if choice not in ("none", "auto"):
        message = f'These models cannot call tools, so {param} must be "auto" or "none".'
        raise UserError(message, code="unsupported_parameter", param=param)


class ChatAsk(ConversationAsk, frozen=True):
    messages: list[MessageAsk] = Field(min_length=1, max_length=limits.MESSAGES, fail_fast=True)
    max_tokens: MaxTokens | None = None
    max_completion_tokens: MaxTokens | None = None  # the newer name, which wins
    logprobs: bool = False
    top_logprobs: Logprobs = 0
    # Accepted only with the values that change nothing.
    response_format: TextFormat = TextFormat()
    modalities: list[Literal["text"]] = ["text"]
    functions: list[dict[str, Any]] = []  # the older names for tools and tool_choice
    function_call: str | dict[str, Any] = "auto"
    store: Literal[False] = False

    def originals(self, model: LanguageModel) -> list[Request]:
        if self.top_logprobs and not self.logprobs:
            raise UserError("top_logprobs needs logprobs to be true.", param="top_logprobs")
        refuse_call(self.function_call, "function_call")
        most = self.max_tokens if self.max_completion_tokens is None else self.max_completion_tokens
        messages = [each.message() for each in self.messages]
        request = self._conversation(model, messages, most, "messages")
        return [replace(request, logprobs=self.top_logprobs if self.logprobs else None)]

    def wording(self, tokenizer: Tokenizer, prompt_tokens: int) -> Choices:
        kind = "chat.completion.chunk" if self.stream else "chat.completion"
        return Choices(self, "chatcmpl", kind, prompt_tokens, partial(self._choice, tokenizer))

    def _choice(self, tokenizer: Tokenizer, chunk: Chunk) -> ChatChoice:
        is_first = chunk.written == len(chunk.tokens)
        said = Said(role="assistant" if is_first else None, content=chunk.text)
        scores = [_chosen(token, tokenizer) for token in chunk.tokens if self.logprobs]
        return ChatChoice(
            index=chunk.index,
            message=None if self.stream else said,
            delta=said if self.stream else None,
            logprobs=ChatLogprobs(content=scores) if self.logprobs else None,
            finish_reason=chunk.finish,
        )


def _chosen(token: Token, tokenizer: Tokenizer) -> Chosen:
    assert token.score is not None
    best = [Alternative.of(score, tokenizer) for score in token.best]
    return Chosen.of(token.score, tokenizer, top_logprobs=best)
