"""The bundled model that is small enough to check by hand."""

import runpy
import subprocess
from pathlib import Path

import pytest

from gptwalk.model.loading import load
from gptwalk.model.tracing.edits import Edit
from gptwalk.model.tracing.tracer import Tracer
from tests.support.servers import GPTWALK

ANIMALS = runpy.run_path(str(Path(__file__).parents[2] / "checkpoints" / "animals.py"))
HELD_OUT = ANIMALS["HELD_OUT"]


def chances_of_the_answers(model, edits=()):
    tracer = Tracer(model)
    return [
        float(tracer.trace(prompt, edits).tensor("logits")[-1].softmax(0)[model.encode(answer)])
        for prompt, answer in HELD_OUT
    ]


def test_pocket_is_small_and_right_on_sentences_that_it_never_saw(device):
    pocket = load("pocket", device)
    assert sum(each.numel() for each in pocket.network.parameters()) <= 1000
    assert (pocket.network.config.head_size, pocket.tokenizer.size) == (2, 15)
    assert not any(prompt in ANIMALS["text"]() for prompt, _ in HELD_OUT)
    assert min(chances_of_the_answers(pocket)) > 0.9


def test_without_attention_pocket_cannot_tell_the_animals_apart():
    chances = chances_of_the_answers(load("pocket", "cpu"), [Edit("zero", "attn.out")])
    assert sum(chances) / len(chances) < 0.4


@pytest.mark.slow
def test_its_recipe_learns_the_task_and_gives_the_same_weights_twice(tmp_path):
    (tmp_path / "animals.txt").write_text(ANIMALS["text"]())
    train = [*GPTWALK, "train", "animals.txt", "--preset=pocket", "--device=cpu"]
    for name in "ab":
        subprocess.run([*train, f"--output=./{name}"], cwd=tmp_path, check=True)
    first, second = (load(str(tmp_path / name), "cpu") for name in "ab")
    assert min(chances_of_the_answers(first)) > 0.9
    assert chances_of_the_answers(first) == chances_of_the_answers(second)
