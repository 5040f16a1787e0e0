"""One token for each word, and one for each mark of punctuation."""

import re
import unicodedata
from collections.abc import Sequence
from difflib import get_close_matches

from gptwalk.model.base.errors import UnknownWordsError
from gptwalk.model.text.tokenizer import Tokenizer

_MARKS = '.,;:!?…()[]"“”'
_CLOSING = ".,;:!?…)]”"  # written with no space before them
_WORD = re.compile(rf"[^\s{re.escape(_MARKS)}]+|\S")
_MENDED = 3  # unknown words: finding one's nearest reads the whole vocabulary


def words_in(text: str) -> list[str]:
    """White space only separates words, so line ends are not kept."""
    return _WORD.findall(unicodedata.normalize("NFC", text))


class WordTokenizer(Tokenizer):
    unit = "words"

    def __init__(self, words: Sequence[str]) -> None:
        self.words = list(words)
        self._ids = {word: index for index, word in enumerate(words)}
        self.size = len(words)
        self.start_id = self._ids.get(".", 0)

    def token_bytes(self, token: int) -> bytes:
        word = self.words[token]
        return (word if word in _CLOSING else f" {word}").encode()

    def decode(self, ids: Sequence[int]) -> str:
        return super().decode(ids).removeprefix(" ")

    def _encode(self, text: str) -> list[int]:
        words = words_in(text)
        if unknown := [word for word in dict.fromkeys(words) if word not in self._ids]:
            nearest = {word: self._nearest(word) for word in unknown[:_MENDED]}
            mended = (nearest.get(word, word) for word in words)
            ids = [self._ids[word] for word in mended if word in self._ids]
            raise UnknownWordsError(unknown, suggestion=self.decode(ids))
        return [self._ids[word] for word in words]

    def _nearest(self, word: str) -> str:
        """A known word that looks like `word`: the for The, cow for cows. Often none."""
        return "".join(get_close_matches(word[:40].lower(), self.words, n=1, cutoff=0.75))
