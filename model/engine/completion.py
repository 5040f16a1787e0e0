"""One request as it is being written: its ids, its text, and when it ends."""

from torch import Tensor

from gptwalk.model.assembly.language_model import LanguageModel
from gptwalk.model.engine.choosing import UNSCORED, Chooser, Scored, check_finite, score
from gptwalk.model.engine.requests import Chunk, Finish, Request, Token
from gptwalk.model.text.decoding import StreamDecoder
from gptwalk.model.text.stops import StopMatcher


class Completion:
    """Takes logits and gives chunks. It knows nothing of caches or batches."""

    def __init__(self, model: LanguageModel, request: Request, index: int = 0) -> None:
        self._prompt = model.encode(request.prompt)
        model.check_ids(request.recorded, "recorded")
        model.check_ids(list(request.logit_bias), "logit_bias")
        self.ids = [*self._prompt, *request.recorded]
        self.finish: Finish | None = None
        self._request, self._index, self._context = request, index, model.context
        self._final_length = len(self.ids) + request.max_tokens
        self._end_ids = () if request.ignore_eos else model.tokenizer.end_ids
        self.chooser = Chooser(request)
        self._decoder = StreamDecoder(model.tokenizer)
        self._stops = StopMatcher(request.stop)
        scored = request.echo and request.logprobs is not None
        # Nothing predicts the first token.
        self._prompt_scores = [UNSCORED] * (1 if scored else len(self._prompt))
        self._turn = len(self._prompt_scores)  # the place in `ids` that the next logits predict
        self._opened = False

    @property
    def window(self) -> list[int]:
        """What to read next. Until the window slides, one pass predicts many known tokens."""
        start = max(0, self._turn - self._context)
        return self.ids[start : start + self._context]

    @property
    def first_wanted(self) -> int:
        """The first position of the window whose logits are still needed."""
        return min(self._turn, self._context) - 1

    @property
    def needs_model(self) -> bool:
        return self._turn < self._final_length

    @property
    def room(self) -> int:
        """How many unknown tokens could be read along with the last, before the window slides."""
        if self._turn < len(self.ids):
            return 0
        return max(0, min(self._final_length - 1, self._context) - len(self.ids))

    def ends_with(self, token: int) -> bool:
        return token in self._end_ids

    def read(self, logits: Tensor) -> list[Chunk]:
        """Take the logits, (R, V), of the positions from `first_wanted` on."""
        check_finite(logits)
        end = min(self._turn + len(logits), self._final_length)
        if end > len(self.ids):
            self.ids.append(self.chooser.choose(logits[-1], self.ids))
        tokens = self.ids[self._turn : end]
        count = self._request.logprobs
        scores = [UNSCORED] * len(tokens) if count is None else score(logits, tokens, count)
        in_prompt = scores[: max(0, len(self._prompt) - self._turn)]
        self._prompt_scores += in_prompt
        self._turn += len(in_prompt)
        chunks = self.open() if self._turn >= len(self._prompt) else []
        for scored in scores[len(in_prompt) :]:
            if not self.finish:
                chunks.append(self._write(scored))
        return chunks

    def open(self) -> list[Chunk]:
        """Whatever comes before the first new token. Only the first call does anything."""
        if self._opened:
            return []
        self._opened = True
        # The prompt is decoded even if it is not echoed: it may end in half a character.
        tokens, text = [], []
        for token, scored in zip(self._prompt, self._prompt_scores, strict=True):
            tokens.append(Token(token, self._decoder.length, *scored))
            text.append(self._decoder.push(token))
        if not self.needs_model:
            self.finish = "length"
            text.append(self._decoder.flush())
        if self._request.echo:
            return [Chunk(self._index, "".join(text), tuple(tokens), 0, self.finish)]
        return [Chunk(self._index, "", (), 0, self.finish)] if self.finish else []

    def _write(self, scored: Scored) -> Chunk:
        token = Token(self.ids[self._turn], self._decoder.length, *scored)
        self._turn += 1
        written = self._turn - len(self._prompt)
        is_end = self.ends_with(token.id)
        text = "" if is_end else self._stops.push(self._decoder.push(token.id))
        # A recording may run on past the end of a document.
        if not self.needs_model or (is_end and written > len(self._request.recorded)):
            text += self._stops.push(self._decoder.flush()) + self._stops.flush()
            self.finish = "stop" if is_end else "length"
        if self._stops.stopped:
            self.finish = "stop"
        return Chunk(self._index, text, (token,), written, self.finish)
