"""A model's tokenizer, at the addresses where lm-evaluation-harness looks for it."""

import asyncio

from fastapi import APIRouter

from gptwalk.server.routes.dependencies import Models
from gptwalk.server.schemas.base import Ids, Reply, Text
from gptwalk.server.schemas.generation import OpenAIAsk

router = APIRouter(tags=["tokens"])


class TokenizeAsk(OpenAIAsk, frozen=True):
    model: Text = ""  # the server's first
    prompt: Text
    add_special_tokens: bool = False  # no tokenizer here adds any, so both values give the same


class DetokenizeAsk(OpenAIAsk, frozen=True):
    model: Text = ""
    tokens: Ids


class TokenizeReply(Reply):
    tokens: list[int]
    count: int
    max_model_len: int


class DetokenizeReply(Reply):
    prompt: str


class TokenizerInfo(Reply):
    bos_token: str
    eos_token: str
    vocab_size: int
    max_model_len: int


@router.post("/tokenize")
async def tokenize(ask: TokenizeAsk, models: Models) -> TokenizeReply:
    model = (await models.get(ask.model or models.default)).model
    ids = await asyncio.to_thread(model.tokenizer.encode, ask.prompt)
    return TokenizeReply(tokens=ids, count=len(ids), max_model_len=model.context)


@router.post("/detokenize")
async def detokenize(ask: DetokenizeAsk, models: Models) -> DetokenizeReply:
    model = (await models.get(ask.model or models.default)).model
    model.check_ids(ask.tokens, "tokens")
    return DetokenizeReply(prompt=await asyncio.to_thread(model.decode, ask.tokens))


@router.get("/tokenizer_info")
async def tokenizer_info(models: Models, model: str = "") -> TokenizerInfo:
    """The harness needs an `eos_token`, so a model without one names its start token."""
    loaded = (await models.get(model or models.default)).model
    start, end = loaded.tokenizer.start_id, loaded.tokenizer.end_id
    return TokenizerInfo(
        bos_token=loaded.decode([start]),
        eos_token=loaded.decode([start if end is None else end]),
        vocab_size=loaded.tokenizer.size,
        max_model_len=loaded.context,
    )
