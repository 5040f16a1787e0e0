"""One token for each character."""

import unicodedata

from gptwalk.model.base.errors import UnknownCharactersError
from gptwalk.model.text.tokenizer import Tokenizer

_PLAINER = str.maketrans('‘’“”"–—\t()', "'''''-- ,,")


class CharacterTokenizer(Tokenizer):
    unit = "characters"

    def __init__(self, characters: str) -> None:
        self.characters = characters
        self._ids = {character: index for index, character in enumerate(characters)}
        self.size = len(characters)
        self.start_id = self._ids.get("\n", 0)

    def token_bytes(self, token: int) -> bytes:
        return self.characters[token].encode()

    def _encode(self, text: str) -> list[int]:
        if not self._ids.keys() >= set(text):  # an accent may be typed with its letter or apart
            text = "".join(map(self._spelling, unicodedata.normalize("NFC", text)))
        if unknown := [c for c in dict.fromkeys(text) if c not in self._ids]:
            nearest = {ord(character): self._nearest(character) for character in unknown}
            raise UnknownCharactersError(unknown, suggestion=text.translate(nearest))
        return [self._ids[character] for character in text]

    def _spelling(self, character: str) -> str:
        """As one character, unless the vocabulary has only its parts."""
        parts = unicodedata.normalize("NFD", character)
        return parts if character not in self._ids and self._ids.keys() >= set(parts) else character

    def _nearest(self, character: str) -> str:
        """Known characters that look like `character`: e for é, ' for ’. Often none."""
        plain = unicodedata.normalize("NFKD", character).translate(_PLAINER)
        return "".join(c for c in plain if c in self._ids)
