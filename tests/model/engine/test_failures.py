"""One request's failure leaves the rest alone."""

import pytest
import torch

from gptwalk.model.engine.engine import Engine
from gptwalk.model.engine.requests import Request, joined
from gptwalk.model.parts.settings import Settings
from tests.support.engines import expected_text, finish, slot_bytes, started
from tests.support.toys import toy_model

POISON = "🙂"


def poisoned(how):
    """A toy that fails on one character, which it never writes."""
    model = toy_model(tied=False, unembed_bias=True)
    [token] = model.encode(POISON)
    model.network.unembed.bias[token] = -1e4

    def refuse(module, inputs):
        if token in inputs[0]:
            raise MemoryError("no room")

    if how is MemoryError:
        model.network.token_table.register_forward_pre_hook(refuse)
    else:
        model.network.token_table.weight[token] = torch.nan
    return model


def healthy(prompt):
    return Request(prompt, 20, Settings(seed=len(prompt)))


@pytest.mark.parametrize("error", [MemoryError, FloatingPointError])
def test_those_in_the_same_pass_and_the_next_user_of_the_slot_are_unharmed(error):
    model = poisoned(error)
    engine = Engine(model, 3 * slot_bytes(model))
    requests = [healthy("a longer prompt"), healthy("bc"), healthy("d")]
    _, first = started(engine, requests[0])
    engine.step()
    _, failed = started(engine, Request(f"efghij{POISON}", 5))
    others = [first, *(started(engine, each)[1] for each in requests[1:])]
    finish(engine)
    assert [type(each) for each in failed] == [error]
    for request, chunks in zip(requests, others, strict=True):
        assert joined(chunks)[0].text == expected_text(model, request)


def test_a_job_fails_once_and_as_a_whole():
    engine = Engine(poisoned(FloatingPointError))
    _, arrived = started(engine, Request(POISON, 5), Request("a" + POISON, 5), healthy("b"))
    finish(engine)
    assert [each for each in arrived if isinstance(each, Exception)] == [arrived[-1]]
    assert not any(chunk.finish for chunk in arrived[:-1])
    assert len(engine.cache.free) == len(engine.cache.slots)


def test_a_nan_left_in_the_cache_harms_neither_who_copies_it_nor_who_takes_its_slot():
    model = poisoned(FloatingPointError)
    engine = Engine(model, 2 * slot_bytes(model), chunk=4)
    job, _ = started(engine, Request(f"ab{POISON}cdefghijkl", 5))
    engine.step()  # its slot now holds NaN, and no logits have shown it yet
    job.cancel()
    requests = [healthy("mnopqrst"), healthy("ab")]
    texts = [each.text for each in engine.complete(*requests)]
    assert texts == [expected_text(model, each) for each in requests]


def test_a_listener_that_raises_ends_only_its_own_job():
    model = toy_model()
    engine = Engine(model)
    engine.submit(engine.prepare([healthy("a")]), lambda chunk: 1 / 0)
    assert engine.complete(healthy("bc"))[0].text == expected_text(model, healthy("bc"))
