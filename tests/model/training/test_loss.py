import math
from collections import Counter
from itertools import pairwise

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from gptwalk.model.training.corpus import encode
from gptwalk.model.training.loss import (
    bigram_loss,
    cross_entropy,
    mean_loss,
    text_loss,
    uniform_loss,
)
from gptwalk.model.training.texts import from_string
from tests.support.training import PROSE, trainer


def test_cross_entropy_is_minus_the_log_of_the_true_tokens_probability():
    probs = torch.tensor([[[0.5, 0.25, 0.25], [0.1, 0.2, 0.7]]])
    losses = cross_entropy(probs.log() + 3, torch.tensor([[1, 2]]))
    torch.testing.assert_close(losses, torch.tensor([[math.log(4), -math.log(0.7)]]))


def windows_read(length, window, limit=None):
    seen = []

    def predict(x):
        seen.extend(x.tolist())
        return torch.zeros(*x.shape, length)

    loss = mean_loss(predict, np.arange(length, dtype=np.uint16), window, limit)
    assert loss == pytest.approx(math.log(length), rel=1e-4)
    return seen


@given(st.integers(2, 300), st.integers(1, 70))
def test_every_token_but_the_first_is_predicted_once(length, window):
    inputs = list(range(length - 1))
    assert windows_read(length, window) == [inputs[at : at + window] for at in inputs[::window]]


def test_a_sample_is_spread_over_the_whole_text():
    assert [row[0] for row in windows_read(1001, 10, limit=40)] == [0, 250, 500, 750]


def test_a_texts_loss_equals_asking_for_one_token_at_a_time():
    run = trainer()
    list(run.run())
    ids, losses = run.corpus.ids[:40].tolist(), []
    for at in range(1, len(ids)):
        logits = run.model.next_logits(ids[(at - 1) // 16 * 16 : at])
        losses.append(-logits.log_softmax(0)[ids[at]].item())
    assert text_loss(run.model, run.corpus.ids[:40]) == pytest.approx(np.mean(losses), abs=1e-5)


def test_gpt2s_loss_equals_that_of_transformers(gpt2, reference_gpt2):
    corpus = encode(from_string(PROSE[:150]), gpt2.tokenizer)
    ids = torch.tensor([corpus.ids.tolist()])
    expected = reference_gpt2(ids, labels=ids).loss.item()
    assert text_loss(gpt2, corpus.ids) == pytest.approx(expected, abs=1e-4)


def test_the_reference_lines_are_blind_guessing_and_counting_pairs():
    text = PROSE + "unseen pairs: zq"
    cut, size = len(text) * 9 // 10, len(set(text))
    pairs, firsts = Counter(pairwise(text[:cut])), Counter(text[: cut - 1])
    probs = [(pairs[a, b] + 1 / size) / (firsts[a] + 1) for a, b in pairwise(text[cut:])]
    corpus = encode(from_string(text))
    assert uniform_loss(corpus) == math.log(size)
    assert bigram_loss(corpus) == pytest.approx(-np.log(probs).mean())
