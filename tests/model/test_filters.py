import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from transformers import TopKLogitsWarper, TopPLogitsWarper

from gptwalk.model.parts.filters import keep_top_k, keep_top_p


@st.composite
def logit_rows(draw):
    """Flat and peaked, and on both sides of the sizes at which top-p looks further."""
    size = draw(st.sampled_from([1, 2, 255, 256, 257, 2048, 5000]))
    generator = torch.Generator().manual_seed(draw(st.integers(0, 1000)))
    noise = torch.randn(size, generator=generator, dtype=torch.float64)
    return noise * draw(st.sampled_from([0.1, 1, 5]))


@given(logit_rows(), st.integers(1, 6000))
def test_top_k_equals_that_of_transformers(logits, k):
    assert torch.equal(keep_top_k(logits, k), TopKLogitsWarper(k)(None, logits[None])[0])


@given(logit_rows(), st.floats(0, 0.9999))
def test_top_p_equals_that_of_transformers(logits, p):
    assert torch.equal(keep_top_p(logits, p), TopPLogitsWarper(p)(None, logits[None])[0])


@pytest.mark.parametrize("k", [0, 65, 200])
def test_a_top_k_of_zero_or_beyond_the_vocabulary_keeps_everything(k):
    logits = torch.arange(65.0)
    assert torch.equal(keep_top_k(logits, k), logits)


@pytest.mark.parametrize(("p", "kept"), [(0, 1), (0.49, 1), (0.51, 2), (0.81, 3), (1, 4)])
def test_top_p_keeps_the_token_that_crosses_p(p, kept):
    logits = torch.tensor([0.5, 0.3, 0.15, 0.05]).log()
    assert keep_top_p(logits, p).isfinite().tolist() == [n < kept for n in range(4)]


def test_top_p_does_not_bring_back_what_top_k_removed():
    logits = keep_top_k(torch.linspace(0, 1, 100), 3)
    assert keep_top_p(logits, 1 - 1e-12).isfinite().nonzero().flatten().tolist() == [97, 98, 99]
