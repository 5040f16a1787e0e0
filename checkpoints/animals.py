"""Prints the text that `pocket` learns from. Every fifth sentence is held out of it."""

import random
from itertools import product

SOUNDS = {"cow": "moo", "cat": "meow", "dog": "woof", "duck": "quack"}
_PARTS = product(SOUNDS, ("", "old", "little", "little old"), ("", "often", "always"))
# Each prompt with its answer. Only attention can carry the animal over the words between.
SENTENCES = [
    (" ".join(f"the {kind} {animal} {when} says".split()), SOUNDS[animal])
    for animal, kind, when in _PARTS
]
HELD_OUT = SENTENCES[4::5]


def text() -> str:
    taught = [sentence for sentence in SENTENCES if sentence not in HELD_OUT]
    drawn = random.Random(0).choices(taught, k=2000)
    return "".join(f"{prompt} {answer}.\n" for prompt, answer in drawn)


if __name__ == "__main__":
    print(text(), end="")
