"""The lessons by name."""

from collections.abc import Callable

import torch

from gptwalk.model.base.errors import UserError
from gptwalk.model.lessons import growing, languages, learning, meaning, merging
from gptwalk.model.lessons.lesson import Desk, Lesson

LESSONS: dict[str, Callable[[Desk], Lesson]] = {
    "merges": merging.merges,
    "learning": learning.learning,
    "letters": merging.letters,
    "languages": languages.languages,
    "neighbours": meaning.neighbours,
    "arithmetic": meaning.arithmetic,
    "parting": meaning.parting,
    "growing": growing.growing,
}


@torch.inference_mode()
def give(name: str, desk: Desk) -> Lesson:
    if name not in LESSONS:
        message = f"There is no lesson {name!r:.40}. There are {', '.join(LESSONS)}."
        raise UserError(message, param="lesson")
    return LESSONS[name](desk)
