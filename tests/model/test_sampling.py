import math
from collections import Counter

import pytest
import torch

from gptwalk.model.base.errors import UserError
from gptwalk.model.parts.settings import MAX_SEED, MIN_SEED, Settings
from gptwalk.model.sampling import generate, sample
from tests.support.toys import letters, plain_logits, toy_model


def test_greedy_text_equals_that_of_transformers(gpt2, reference_gpt2):
    prompt = "The Eiffel Tower stands in"
    ids = torch.tensor([gpt2.encode(prompt)])
    expected = reference_gpt2.generate(ids, max_new_tokens=6, do_sample=False)[0].tolist()
    assert generate(gpt2, prompt, 6, Settings(temperature=0)) == gpt2.decode(expected)


@pytest.mark.parametrize("temperature", [0, 1e-40, 1e-5])
def test_a_vanishing_temperature_always_takes_the_best_token(temperature):
    logits = torch.tensor([-100.0, -99.9, -100.1])
    assert {sample(logits, Settings(temperature, seed=seed), 0) for seed in range(50)} == {1}


def test_temperature_comes_first_then_top_k_then_top_p():
    # Halving the temperature squares these, to 16 : 9 : 4 : 1. Top-k leaves 16 : 9 : 4, of which
    # the first two hold 86%. In any other order they hold under 85%, and the third would stay.
    logits = torch.tensor([4.0, 3, 2, 1]).log()
    settings = Settings(temperature=0.5, top_k=3, top_p=0.85, seed=0)
    drawn = Counter(sample(logits, settings, turn) for turn in range(3000))
    assert drawn.keys() == {0, 1}
    assert drawn[0] / 3000 == pytest.approx(16 / 25, abs=0.03)


def test_past_the_context_the_window_slides():
    model = toy_model()
    ids = model.encode(generate(model, letters(30), 8, Settings(temperature=0)))
    assert len(ids) == 38
    for end in range(30, 38):
        assert ids[end] == plain_logits(model, ids[max(0, end - 32) : end])[-1].argmax()


def test_a_seed_repeats_its_text_and_can_be_picked_up_in_the_middle():
    model = toy_model()
    whole = generate(model, "abc", 20, Settings(2, seed=5))
    assert generate(model, "abc", 20, Settings(2, seed=5)) == whole
    assert generate(model, whole[:11], 12, Settings(2, seed=5)) == whole
    assert generate(model, "abc", 20, Settings(2, seed=6)) != whole


def test_distinct_seeds_turns_and_choices_get_distinct_numbers():
    seeds = [0, 1, 1 + 2**32, -1, MIN_SEED, MAX_SEED, 2**63]
    dice = [Settings(seed=s, choice=c).dice(t) for s in seeds for c in (0, 1) for t in (0, 1)]
    assert len({each.random() for each in dice}) == len(dice)


def test_without_a_seed_each_run_gets_its_own():
    assert Settings().seed != Settings().seed


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("temperature", -0.1),
        ("temperature", 2.5),
        ("temperature", math.nan),
        ("top_k", -1),
        ("top_p", 1.5),
        ("seed", 2**64),
    ],
)
def test_a_setting_out_of_range_is_named_with_its_value(name, value):
    with pytest.raises(UserError, match=f"{name} must be from .* not {value}") as refused:
        Settings(**{name: value})
    assert refused.value.param == name
