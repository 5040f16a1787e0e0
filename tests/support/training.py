"""A text and a recipe small enough to train on in a blink."""

import random

import torch

from gptwalk.model.training.corpus import encode
from gptwalk.model.training.loop import Trainer
from gptwalk.model.training.recipe import Recipe
from gptwalk.model.training.texts import from_string

_WORDS = ["the", "café", "cat", "sat", "on", "naïve", "mat", "🙂", "and", "dreamt"]
_dice = random.Random(0)
PROSE = "".join(" ".join(_dice.choices(_WORDS, k=6)) + ".\n" for _ in range(200))

SMALL = {"layers": 1, "heads": 2, "width": 16, "context": 16, "batch": 8, "steps": 20, "warmup": 2}
TINY = Recipe().changed(**SMALL, checks=4, precision="float32")


def trainer(text=PROSE, device="cpu", **knobs):
    return Trainer(encode(from_string(text)), TINY.changed(**knobs), device)


def checks(reports):
    return [report for report in reports if report.validation_loss is not None]


def same_weights(one, other):
    pairs = zip(one.parameters(), other.parameters(), strict=True)
    return all(torch.equal(a, b) for a, b in pairs)
