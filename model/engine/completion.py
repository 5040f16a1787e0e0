"""One request as it is being written: its ids, its text, and when it ends."""

from torch import Tensor

from gptwalk.model.engine.choosing import UNSCORED, Chooser, Scored, check_finite, score
from gptwalk.model.engine.requests import Chunk, Finish, Request, Token
from gptwalk.model.errors import UserError
from gptwalk.model.language_model import LanguageModel
from gptwalk.model.text.decoding import StreamDecoder
from gptwalk.model.text.stops import StopMatcher


class Completion:
    """Takes logits and gives chunks. It knows nothing of caches or batches."""

    def __init__(self, model: LanguageModel, request: Request, index: int = 0) -> None:
        self.ids = model.encode(request.prompt)
        self.finish: Finish | None = None
        model.check_ids(list(request.logit_bias), "logit_bias")
        self._scores_prompt = request.echo and request.logprobs is not None
        if self._scores_prompt and len(self.ids) > model.context:
            raise UserError(
                f"A prompt of {len(self.ids):,} tokens cannot be scored in a context of "
                f"{model.context:,}. Shorten it.",
                code="context_length_exceeded",
                param="prompt",
            )
        self._request, self._index, self._context = request, index, model.context
        self._end_id = None if request.ignore_eos else model.tokenizer.end_id
        self._chooser = Chooser(request)
        self._decoder = StreamDecoder(model.tokenizer)
        self._stops = StopMatcher(request.stop)
        self._prompt_scores = [UNSCORED]  # nothing predicts the first token
        self._written = 0
        self._opened = False

    @property
    def window(self) -> list[int]:
        return self.ids[-self._context :]

    @property
    def first_wanted(self) -> int:
        """The first position of the window whose logits are still needed."""
        if self._scores_prompt and not self._opened:
            return len(self._prompt_scores) - 1
        return min(len(self.ids), self._context) - 1

    @property
    def needs_model(self) -> bool:
        return self._request.max_tokens > 0 or self._scores_prompt

    def read(self, logits: Tensor) -> list[Chunk]:
        """Take the logits, (R, V), of the positions from `first_wanted` on."""
        check_finite(logits)
        if self._scores_prompt and not self._opened:
            following = self.ids[len(self._prompt_scores) :][: len(logits)]
            self._prompt_scores += self._score(logits[: len(following)], following)
            if len(following) == len(logits):  # the prompt's last position is still to come
                return []
        chunks = self.open()
        if not self.finish:
            chunks.append(self.append(self._chooser.choose(logits[-1], len(self.ids)), logits[-1]))
        return chunks

    def open(self) -> list[Chunk]:
        """Whatever comes before the first new token. Only the first call does anything."""
        if self._opened:
            return []
        self._opened = True
        # The prompt is decoded even if it is not echoed: it may end in half a character.
        scores = self._prompt_scores if self._scores_prompt else [UNSCORED] * len(self.ids)
        tokens, text = [], []
        for token, scored in zip(self.ids, scores, strict=True):
            tokens.append(Token(token, self._decoder.length, *scored))
            text.append(self._decoder.push(token))
        if not self._request.max_tokens:
            self.finish = "length"
            text.append(self._decoder.flush())
        if self._request.echo:
            return [Chunk(self._index, "".join(text), tuple(tokens), 0, self.finish)]
        return [Chunk(self._index, "", (), 0, self.finish)] if self.finish else []

    def append(self, token: int, logits: Tensor) -> Chunk:
        """Add `token`, which was chosen from `logits`, (V,)."""
        [scored] = self._score(logits[None], [token])
        described = Token(token, self._decoder.length, *scored)
        self.ids.append(token)
        self._written += 1
        ended = token == self._end_id
        text = "" if ended else self._stops.push(self._decoder.push(token))
        if ended or self._written == self._request.max_tokens:
            text += self._stops.push(self._decoder.flush()) + self._stops.flush()
            self.finish = "length"
        if ended or self._stops.stopped:
            self.finish = "stop"
        return Chunk(self._index, text, (described,), self._written, self.finish)

    def _score(self, logits: Tensor, tokens: list[int]) -> list[Scored]:
        count = self._request.logprobs
        return [UNSCORED] * len(tokens) if count is None else score(logits, tokens, count)
