import numpy as np
import pytest
import torch

from gptwalk.model.parts.drawing import LEADERS, draw


class Loaded:
    """Dice whose one uniform number is known."""

    def __init__(self, number):
        self.random = lambda: number
        self.standard_exponential = np.random.default_rng(0).standard_exponential


def test_tokens_are_drawn_as_often_as_their_probabilities_say():
    size, draws = 3 * LEADERS, 30_000
    probs = torch.randn(size, generator=torch.Generator().manual_seed(0)).mul(0.7).softmax(0)
    assert probs.topk(LEADERS).values.sum() < 0.7  # so the bucket is drawn from often
    dice = np.random.default_rng(0)
    seen = np.bincount([draw(probs, dice) for _ in range(draws)], minlength=size)
    expected = probs.numpy() * draws
    chi_squared = ((seen - expected) ** 2 / expected).sum()
    assert chi_squared < 82.7  # exceeded once in 1,000 times at 47 degrees of freedom


@pytest.mark.parametrize(("number", "token"), [(0, 2), (0.49, 2), (0.5, 0), (0.74, 0), (0.9, 1)])
def test_the_number_picks_a_stretch_of_the_line_on_which_the_likeliest_comes_first(number, token):
    assert draw(torch.tensor([0.375, 0.125, 0.5]), Loaded(number)) == token


@pytest.mark.parametrize("live", [3, LEADERS, LEADERS + 5])
def test_a_token_that_was_ruled_out_is_not_drawn_when_the_total_rounds_below_one(live):
    probs = torch.zeros(100)
    probs[-live:] = (1 - 1e-6) / live
    assert draw(probs, Loaded(1 - 1e-9)) >= 100 - live


def test_rounding_noise_rarely_changes_the_pick_where_a_running_total_would(gpt2):
    logits = gpt2.next_logits(gpt2.encode("The"))
    probs, generator = logits.softmax(0), torch.Generator().manual_seed(0)
    ours = theirs = 0
    for seed in range(1000):
        noisy = (logits + 1e-4 * torch.randn(len(logits), generator=generator)).softmax(0)
        ours += draw(probs, np.random.default_rng(seed)) != draw(noisy, np.random.default_rng(seed))
        number = np.random.default_rng(seed).random()
        picks = {int(torch.searchsorted(each.cumsum(0), number)) for each in (probs, noisy)}
        theirs += len(picks) > 1
    assert ours <= 2  # a near tie can always tip: about one draw in 4,000
    assert theirs >= 10
