"""min_p and repetition_penalty keep the tokens that `transformers` keeps."""

import torch
from hypothesis import given
from hypothesis import strategies as st
from transformers import MinPLogitsWarper, RepetitionPenaltyLogitsProcessor

from gptwalk.model.engine.choosing import Chooser
from gptwalk.model.engine.requests import Request
from gptwalk.model.parts.settings import Settings
from gptwalk.model.sampling import sample


@given(
    seed=st.integers(0, 10**6),
    min_p=st.floats(0, 1),
    penalty=st.floats(0.5, 3),
    temperature=st.floats(0.2, 2),
    ids=st.lists(st.integers(0, 19), min_size=1),
)
def test_the_draw_is_from_the_logits_of_transformers(seed, min_p, penalty, temperature, ids):
    logits = 2 * torch.randn(20, generator=torch.Generator().manual_seed(seed))
    theirs = RepetitionPenaltyLogitsProcessor(penalty)(torch.tensor([ids]), logits[None])
    theirs = MinPLogitsWarper(min_p)(None, theirs / temperature)[0]
    request = Request(
        ids, 1, Settings(temperature, seed=seed), min_p=min_p, repetition_penalty=penalty
    )
    assert Chooser(request).choose(logits, ids) == sample(theirs, Settings(seed=seed), len(ids))
