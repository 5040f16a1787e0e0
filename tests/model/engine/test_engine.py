"""The engine writes what the plain loop writes, whatever else it is doing."""

from copy import deepcopy
from dataclasses import replace

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from gptwalk.model.base.errors import UserError
from gptwalk.model.engine.engine import Engine
from gptwalk.model.engine.linears import accelerated
from gptwalk.model.engine.requests import Request, joined
from gptwalk.model.parts.settings import Settings
from tests.support.engines import expected_text, finish, slot_bytes, started
from tests.support.toys import TOYS, letters, plain_logits, toy_llama, toy_model

TOY = toy_model()  # its context is 32


@st.composite
def toy_requests(draw):
    """Prompts from three texts, so that many start alike. Some are longer than the context."""
    prompt = letters(45, seed=draw(st.integers(0, 2)))[: draw(st.integers(0, 45))]
    settings = Settings(
        temperature=draw(st.sampled_from([0, 0.7, 1, 2])),
        top_k=draw(st.sampled_from([0, 3])),
        top_p=draw(st.sampled_from([0.8, 1])),
        seed=draw(st.integers(0, 1000)),
    )
    return Request(prompt, draw(st.integers(0, 12)), settings)


@pytest.mark.parametrize("toy", TOYS)
def test_it_equals_the_plain_loop_before_and_after_the_window_slides(toy, device):
    model = TOYS[toy](device)
    requests = [Request(letters(n), 45, Settings(2, seed=n)) for n in (0, 1, 20, 31, 32, 33, 70)]
    texts = [each.text for each in Engine(accelerated(deepcopy(model))).complete(*requests)]
    assert texts == [expected_text(model, request) for request in requests]


def test_gpt2_equals_the_plain_loop_in_a_batch(gpt2):
    prompts = ["The capital of France is", "def main(", "Once upon a time, in a land far away,"]
    requests = [Request(text, 6, Settings(top_p=0.9, seed=n)) for n, text in enumerate(prompts)]
    texts = [each.text for each in Engine(accelerated(deepcopy(gpt2))).complete(*requests)]
    assert texts == [expected_text(gpt2, request) for request in requests]


@given(
    script=st.lists(
        st.tuples(
            st.lists(toy_requests(), min_size=1, max_size=3), st.integers(0, 6), st.booleans()
        ),
        min_size=1,
        max_size=5,
    ),
    slots=st.integers(1, 5),
    chunk=st.integers(1, 40),
)
@pytest.mark.slow
def test_jobs_join_and_leave_at_any_step_without_changing_each_other(script, slots, chunk):
    engine, kept = Engine(TOY, slots * slot_bytes(TOY), chunk), []
    for requests, steps, leaves in script:
        job, chunks = started(engine, *requests)
        for _ in range(steps):
            engine.step()
        if leaves:
            job.cancel()
        else:
            kept.append((requests, chunks))
    finish(engine)
    for requests, chunks in kept:
        assert [each.text for each in joined(chunks)] == [expected_text(TOY, r) for r in requests]
    assert (len(engine.cache.free), engine.load) == (slots, 0)


@pytest.mark.parametrize("make", [toy_model, toy_llama])
def test_neighbours_of_very_different_lengths_keep_their_own_pasts(make):
    model = make(context=200)
    lengths = (3, 150, 160, 5, 60, 70)
    requests = [Request(letters(n, seed=n), 8, Settings(2, seed=n), logprobs=0) for n in lengths]
    for request, reply in zip(requests, Engine(model, chunk=50).complete(*requests), strict=True):
        written = [token.id for token in reply.tokens]
        rows = plain_logits(model, model.encode(request.prompt) + written)[-9:-1]
        logits = [token.score.logit for token in reply.tokens]
        assert logits == pytest.approx(rows[range(8), written].tolist(), abs=1e-4)


@given(length=st.integers(1, 40), chunk=st.integers(1, 40), warm=st.booleans())
@pytest.mark.slow
def test_an_echoed_prompt_is_scored_as_by_whole_passes(length, chunk, warm):
    ids, engine = TOY.encode(letters(length)), Engine(TOY, chunk=chunk)
    if warm:  # a cached prefix has no logits, so it must be read again
        engine.complete(Request(ids, 1))
    [reply] = engine.complete(Request(ids, 2, logprobs=2, echo=True))
    ids = [token.id for token in reply.tokens]
    assert (len(ids), reply.tokens[0].score) == (length + 2, None)
    for turn, token in enumerate(reply.tokens[1:], start=1):
        logprobs = TOY.next_logits(ids[:turn][-TOY.context :]).log_softmax(0)
        assert token.score.logprob == pytest.approx(float(logprobs[token.id]), abs=1e-4)
        assert [each.id for each in token.best] == logprobs.topk(2).indices.tolist()


@pytest.mark.parametrize("cut", [0, 5, 38])
def test_a_recorded_start_is_continued_as_if_it_had_been_drawn(cut):
    request = Request("abc", 40, Settings(2, seed=4))
    [whole] = Engine(TOY).complete(request)
    recorded = [token.id for token in whole.tokens[:cut]]
    assert Engine(TOY).complete(replace(request, recorded=recorded, max_tokens=40 - cut)) == [whole]


def test_leaving_a_stream_early_stops_its_work():
    engine = Engine(TOY)
    stream = engine.stream(Request("abc", 1000))
    next(stream)
    stream.close()
    finish(engine)
    assert engine.tokens_read == 3


@pytest.mark.parametrize(
    ("fields", "param"),
    [
        ({"prompt": []}, "prompt"),
        ({"prompt": [-1]}, "prompt"),
        ({"logit_bias": {999: 1}}, "logit_bias"),
        ({"recorded": [999]}, "recorded"),
        ({"max_tokens": -1}, "max_tokens"),
        ({"presence_penalty": torch.nan}, "presence_penalty"),
    ],
)
def test_a_bad_request_is_refused_before_any_work(fields, param):
    engine = Engine(TOY)
    with pytest.raises(UserError) as raised:
        engine.complete(Request("a", 1), Request(**{"prompt": "a", "max_tokens": 1, **fields}))
    assert (raised.value.param, engine.busy, engine.tokens_read) == (param, False, 0)
