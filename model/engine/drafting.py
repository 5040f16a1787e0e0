"""Guessing a completion's next tokens cheaply, so that one pass can check them all.

A pass over several rows takes little longer than over one, since both wait for the weights. The
guesses come from the same model in 8 bits, drawn with the same dice, or from the text itself where
it repeats. Every token that is written is still drawn from that pass's logits: a guess only decides
which rows are computed.
"""

from collections.abc import Callable
from itertools import cycle, islice

from gptwalk.model.assembly.language_model import LanguageModel
from gptwalk.model.engine import batch
from gptwalk.model.engine.batch import Span
from gptwalk.model.engine.bytewise import bytewise
from gptwalk.model.engine.completion import Completion
from gptwalk.model.engine.linears import is_x86
from gptwalk.model.engine.slots import Slot, Slots, shared_length
from gptwalk.model.recording.foreign import Foreign

LEAST_PARAMETERS = 2**25  # a smaller model waits for Python more than for memory
_MOST_AHEAD, _MOST_ECHOED = 11, 17
_LEAST_ECHO = 5  # tokens
_WORTH_PREPARING = 160  # tokens still to write: drafting them wins back the time to round weights
_MEMORY = 0.98  # of the record of right and wrong guesses, from one guess to the next
_LEAST_RIGHT = 0.7  # below this share, guessing costs more than it saves
_REST, _RIGHT_AFTER_REST = 128, 0.75  # tokens without a guess, and the record that it resumes with


def gains_from_drafts(model: LanguageModel) -> bool:
    is_ours = not isinstance(model.network, Foreign) and bool(model.network.blocks)
    return is_ours and is_x86(model.device) and model.parameter_count >= LEAST_PARAMETERS


def echoed(ids: list[int], most: int) -> list[int]:
    """If the text is repeating itself, up to `most` more tokens: as many as it has repeated."""
    ending = ids[-_LEAST_ECHO:]
    ends = range(len(ids) - 1, _LEAST_ECHO - 1, -1)
    end = next((n for n in ends if ids[n - 1] == ids[-1] and ids[n - len(ending) : n] == ending), 0)
    repeated = shared_length(ids[:end][::-1], ids[::-1])
    return list(islice(cycle(ids[end:]), min(repeated, most)))


class Drafter:
    def __init__(self, model: LanguageModel | None) -> None:
        """With no model, it guesses only that a repeat goes on."""
        self._unrounded = model
        self._rough: LanguageModel | None = None
        self._right = 1.0  # the share of recent guesses
        self._resting = self._drafted = 0

    def prepare(self, pause: Callable[[], None] = lambda: None) -> None:
        """Round the weights, unless that has begun. Until it ends, only repeats are guessed."""
        model, self._unrounded = self._unrounded, None
        if model:
            try:
                self._rough = bytewise(model, pause)
            finally:
                self._unrounded = None if self._rough else model

    def guess(
        self, completion: Completion, slots: Slots, slot: Slot, pause: Callable[[], None]
    ) -> list[int]:
        """What may follow `completion`, all but whose last token is in `slot`."""
        if completion.room >= _WORTH_PREPARING:
            self.prepare(pause)
        # It writes past the slot's end, where the check puts the exact keys and values.
        scratch, chooser = Slot(slot.index, [*slot.ids]), completion.chooser.twin()
        ids = [*completion.ids]
        most = min(completion.room, _MOST_ECHOED)
        self._drafted, ahead = 0, min(self._ahead(), most)
        while (
            not (echo := echoed(ids, most - self._drafted))
            and self._rough
            and self._drafted < ahead
        ):
            [logits] = batch.run(self._rough, slots, [Span(scratch, ids[-1:], wanted=1)], pause)
            ids.append(chooser.choose(logits[0], ids))
            self._drafted += 1
            if completion.ends_with(ids[-1]):
                break
        return ids[len(completion.ids) :] + echo

    def learn(self, right: int) -> None:
        """`right` of the last guesses came before the first wrong one."""
        for was_right in ([True] * right + [False])[: self._drafted]:
            self._right = _MEMORY * self._right + (1 - _MEMORY) * was_right
        if self._right < _LEAST_RIGHT:
            self._right, self._resting = _RIGHT_AFTER_REST, _REST

    def _ahead(self) -> int:
        """Fewer as they go wrong more often, since all guesses after a wrong one are wasted."""
        if self._resting:
            self._resting -= 1
            return 0
        return min(round(1.3 / max(1 - self._right, 1e-6) ** 0.5), _MOST_AHEAD)
