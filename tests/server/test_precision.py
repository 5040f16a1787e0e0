"""`gptwalk serve --precision fast`"""

import json

import pytest
import torch

from tests.support.servers import running_server
from tests.support.toys import plain_logits

pytestmark = pytest.mark.slow

PROMPT = "KING:\nWhat news, my lord?"


def test_it_changes_v1_a_little_and_the_page_not_at_all(shakespeare):
    ids, ask = shakespeare.encode(PROMPT), {"model": "shakespeare", "prompt": PROMPT}
    with running_server("--precision", "fast", "--device", "cpu") as server:
        reply = server.json("/v1/completions", **ask, echo=True, logprobs=0, max_tokens=0)
        traced = server.tensor(**ask, step="logits")
        written = server.post("/api/write", **ask, max_tokens=1).text.splitlines()[0]
    exact = plain_logits(shakespeare, ids)
    expected = exact.log_softmax(1)[range(len(ids) - 1), ids[1:]]
    errors = torch.tensor(reply["choices"][0]["logprobs"]["token_logprobs"][1:]) - expected
    assert 1e-3 < errors.abs().mean() < 0.1
    assert torch.allclose(traced, exact, atol=1e-4)
    best = json.loads(written)["alternatives"][0]["logit"]
    assert best == pytest.approx(float(exact[-1].max()), abs=1e-4)
