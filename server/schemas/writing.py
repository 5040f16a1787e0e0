"""The Write view's request, and the lines of its stream."""

import math
from typing import Annotated, Self

from pydantic import Field

from gptwalk.model.analysis.predictions import Guess
from gptwalk.model.engine.requests import Chunk, Finish
from gptwalk.model.text.pieces import Piece, piece
from gptwalk.model.text.tokenizer import Tokenizer
from gptwalk.server.schemas.base import Ids, Reply
from gptwalk.server.schemas.tracing import TraceAsk
from gptwalk.server.web import limits


class WriteAsk(TraceAsk, frozen=True):
    picked: None = None  # `recorded` does that here
    recorded: Annotated[Ids, Field(max_length=limits.GENERATED_IDS)] = []
    max_tokens: int = Field(ge=0, le=limits.MAX_TOKENS)


class WrittenLine(Reply):
    token: Piece
    text: str  # what this token completes: nothing, if it leaves a character unfinished
    probability: float
    alternatives: list[Guess]

    @classmethod
    def of(cls, chunk: Chunk, tokenizer: Tokenizer) -> Self:
        [token] = chunk.tokens
        assert token.score is not None
        return cls(
            token=piece(tokenizer, token.id),
            text=chunk.text,
            probability=math.exp(token.score.logprob),
            alternatives=[
                Guess(piece(tokenizer, each.id), each.logit, math.exp(each.logprob))
                for each in token.best
            ],
        )


class DoneLine(Reply):
    done: Finish
