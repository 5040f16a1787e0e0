"""/v1/responses: a chat in OpenAI's newer wording. Nothing is stored between requests."""

import itertools
import json
import secrets
import time
from collections.abc import AsyncIterable, AsyncIterator, Sequence
from typing import Annotated, Any, Literal

from pydantic import Field, field_validator

from gptwalk.model.assembly.language_model import LanguageModel
from gptwalk.model.base.errors import UserError
from gptwalk.model.engine.requests import Chunk, Request, joined
from gptwalk.model.text.chat import Message
from gptwalk.model.text.tokenizer import Tokenizer
from gptwalk.server.schemas.base import Text
from gptwalk.server.schemas.chat import ConversationAsk, MessageAsk, Nothing, TextFormat
from gptwalk.server.schemas.generation import EVENT, MaxTokens, OpenAIAsk
from gptwalk.server.web import limits

Json = dict[str, Any]


class Part(OpenAIAsk, frozen=True):
    type: Literal["input_text", "output_text"]
    text: Text
    annotations: Nothing = []
    logprobs: Nothing = []


class Item(MessageAsk, frozen=True):
    """A message. Clients send an earlier response's output back with its id and status."""

    type: Literal["message"] = "message"
    content: Text | Annotated[list[Part], Field(fail_fast=True)]  # type: ignore[assignment]
    id: Text = ""
    status: Text = ""


class TextOptions(OpenAIAsk, frozen=True):
    format: TextFormat = TextFormat()


class ResponseAsk(ConversationAsk, frozen=True):
    input: list[Item] = Field(min_length=1, max_length=limits.MESSAGES, fail_fast=True)
    instructions: Text | None = None
    max_output_tokens: MaxTokens | None = None
    previous_response_id: Text | None = None
    # Accepted only with the values that change nothing.
    n: Literal[1] = 1
    text: TextOptions = TextOptions()
    truncation: Literal["disabled"] = "disabled"
    background: Literal[False] = False
    include: Nothing = []
    store: bool = False

    @field_validator("input", mode="before", json_schema_input_type=Text | list[Item])
    @classmethod
    def _as_messages(cls, given: Any) -> Any:
        return [{"role": "user", "content": given}] if isinstance(given, str) else given

    def originals(self, model: LanguageModel) -> list[Request]:
        if self.previous_response_id:
            raise UserError(
                "This server stores no responses. Send the earlier messages in input.",
                code="unsupported_parameter",
                param="previous_response_id",
            )
        messages = [Message("system", self.instructions)] if self.instructions else []
        messages += [each.message() for each in self.input]
        return [self._conversation(model, messages, self.max_output_tokens, "input")]

    def wording(self, tokenizer: Tokenizer, prompt_tokens: int) -> ResponseWording:
        return ResponseWording(self, prompt_tokens)


class ResponseWording:
    """A response holds one message, which holds one part, which holds the text."""

    def __init__(self, ask: ResponseAsk, prompt_tokens: int) -> None:
        self._read, self._numbers = prompt_tokens, itertools.count()
        self._message_id = f"msg_{secrets.token_hex(12)}"
        repeated = {
            "model", "instructions", "max_output_tokens", "temperature", "top_p", "metadata",
            "tools", "tool_choice", "parallel_tool_calls", "text", "truncation",
        }  # fmt: skip
        self._begun: Json = ask.model_dump(include=repeated) | {
            "id": f"resp_{secrets.token_hex(12)}",
            "object": "response",
            "created_at": int(time.time()),
            "status": "in_progress",
            "error": None,
            "incomplete_details": None,
            "output": [],
            "store": False,
        }

    def whole(self, chunks: Sequence[Chunk]) -> str:
        return json.dumps(self._ended(chunks[0]))

    async def events(self, batches: AsyncIterable[list[Chunk]]) -> AsyncIterator[str]:
        place = {"item_id": self._message_id, "output_index": 0, "content_index": 0}
        yield self._event("created", response=self._begun)
        yield self._event("in_progress", response=self._begun)
        yield self._event("output_item.added", output_index=0, item=self._message("in_progress"))
        yield self._event("content_part.added", **place, part=_part(""))
        written: list[Chunk] = []
        async for chunks in batches:
            written += chunks
            for chunk in chunks:
                if chunk.text:
                    yield self._event("output_text.delta", **place, delta=chunk.text, logprobs=[])
        [whole] = joined(written)
        response = self._ended(whole)
        yield self._event("output_text.done", **place, text=whole.text, logprobs=[])
        yield self._event("content_part.done", **place, part=_part(whole.text))
        yield self._event("output_item.done", output_index=0, item=response["output"][0])
        # Even when it was cut short: the client's get_final_response() takes no other event.
        yield self._event("completed", response=response)

    def _ended(self, chunk: Chunk) -> Json:
        is_cut = chunk.finish == "length"
        status = "incomplete" if is_cut else "completed"
        return self._begun | {
            "status": status,
            "incomplete_details": {"reason": "max_output_tokens"} if is_cut else None,
            "output": [self._message(status, _part(chunk.text))],
            "usage": {
                "input_tokens": self._read,
                "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
                "output_tokens": chunk.written,
                "output_tokens_details": {"reasoning_tokens": 0},
                "total_tokens": self._read + chunk.written,
            },
        }

    def _message(self, status: str, *parts: Json) -> Json:
        fixed = {"id": self._message_id, "type": "message", "role": "assistant"}
        return {**fixed, "status": status, "content": parts}

    def _event(self, name: str, **fields: Any) -> str:
        event = {"type": f"response.{name}", "sequence_number": next(self._numbers), **fields}
        return f"event: {event['type']}\n{EVENT.format(json.dumps(event))}"


def _part(text: str) -> Json:
    return {"type": "output_text", "text": text, "annotations": [], "logprobs": []}
