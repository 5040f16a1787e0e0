"""Prompts that nothing has been tuned to, and that no cache has seen."""

import random
from pydoc_data.topics import topics

from gptwalk.model.loading import load


class Prompts:
    """Passages of Python's documentation."""

    def __init__(self, dice: random.Random) -> None:
        self._dice, self._gpt2, self._used = dice, load("gpt2", "cpu"), set()
        self._ids = self._gpt2.encode("\n".join(topics.values()))

    def fresh(self, length: int) -> tuple[str, list[int]]:
        while True:
            ids = self._ids[self._dice.randrange(len(self._ids) - length) :][:length]
            text = self._gpt2.decode(ids)
            if text not in self._used and self._gpt2.encode(text) == ids:
                self._used.add(text)
                return text, ids
