"""Drafts change how many passes a text takes, and never the text."""

from copy import deepcopy
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gptwalk.model.engine.drafting import Drafter, echoed
from gptwalk.model.engine.engine import Engine
from gptwalk.model.engine.linears import accelerated
from gptwalk.model.engine.precision import fast_engine
from gptwalk.model.engine.requests import Request, joined
from gptwalk.model.parts.settings import Settings
from tests.support.engines import expected_text, finish, started
from tests.support.toys import letters, toy_llama, toy_model

TOY, LLAMA = toy_model(), toy_llama()  # their context is 32
STRANGER = toy_model(seed=1)  # its guesses about TOY's text are mostly wrong


def drafting(model, guesser=None):
    engine = Engine(model)
    engine.drafter = Drafter(guesser or model)
    engine.drafter.prepare()
    return engine


def steps_taken(engine, *requests):
    _, chunks = started(engine, *requests)
    steps = 0
    while engine.load:
        engine.step()
        steps += 1
    return steps, [each.text for each in joined(chunks)]


@st.composite
def requests(draw):
    return Request(
        letters(draw(st.integers(0, 35))),
        draw(st.integers(0, 40)),
        Settings(draw(st.sampled_from([0, 0.8, 2])), seed=draw(st.integers(0, 1000))),
        stop=draw(st.sampled_from([(), ("e",), ("ab", "c")])),
        frequency_penalty=draw(st.sampled_from([0, 1.5])),
        repetition_penalty=draw(st.sampled_from([1, 1.3])),
        logprobs=draw(st.sampled_from([None, 2])),
        echo=draw(st.booleans()),
        recorded=draw(st.sampled_from([(), (1,), (1, 2, 3)])),
    )


@given(request=requests(), pair=st.sampled_from([(TOY, TOY), (TOY, STRANGER), (LLAMA, LLAMA)]))
def test_good_and_bad_guesses_leave_every_token_and_score_as_it_was(request, pair):
    [ours], [plain] = drafting(*pair).complete(request), Engine(pair[0]).complete(request)
    assert replace(ours, tokens=()) == replace(plain, tokens=())
    assert [each.id for each in ours.tokens] == [each.id for each in plain.tokens]
    scores = [[t.score.logprob for t in each.tokens if t.score] for each in (ours, plain)]
    assert scores[0] == pytest.approx(scores[1], abs=1e-4)


@pytest.mark.parametrize("stop", [(), ("e",), ("a",)])
def test_a_wrong_guess_leaves_nothing_in_the_cache_for_the_next_prompt(stop):
    engine = drafting(TOY, STRANGER)
    for seed in range(6):
        [first] = engine.complete(Request("abc", 8, Settings(2, seed=seed), stop))
        for slot in [each for each in engine.cache.slots if each.ids]:
            later = Request([*slot.ids, first.tokens[-1].id], 5, Settings(2, seed=seed))
            assert engine.complete(later)[0].text == expected_text(TOY, later)


@pytest.mark.parametrize("temperature", [0, 0.8])
def test_gpt2_writes_the_plain_loops_text_in_a_third_of_the_passes(gpt2, temperature):
    engine = Engine(accelerated(deepcopy(gpt2)))
    engine.drafter.prepare()
    request = Request("The lighthouse keeper", 32, Settings(temperature, seed=0), ignore_eos=True)
    steps, texts = steps_taken(engine, request)
    assert texts == [expected_text(gpt2, request)]
    assert steps <= 32 / 3


def test_nothing_is_guessed_for_a_small_model_or_for_several_writers(shakespeare):
    assert Engine(shakespeare).drafter is None
    engine = drafting(TOY)
    assert steps_taken(engine, Request("a", 20), Request("b", 20))[0] == 20
    assert engine.tokens_read == 40


def test_guesses_that_keep_failing_are_given_up():
    engine = drafting(TOY, STRANGER)
    requests = [Request("a", 30, Settings(0.5, seed=seed)) for seed in range(8)]
    for request in requests[:4]:
        engine.complete(request)
    before = engine.tokens_read
    for request in requests[4:]:
        engine.complete(request)
    assert engine.tokens_read - before < 1.5 * 4 * 30


def test_a_long_text_prepares_its_own_drafter_and_a_short_one_does_not():
    model = toy_model(context=300)
    engine = Engine(model)
    engine.drafter = Drafter(model)
    assert steps_taken(engine, Request("a", 20))[0] == 20
    assert steps_taken(engine, Request("b", 200))[0] < 100


def test_a_job_that_is_cancelled_among_its_guesses_leaves_its_slot_true():
    engine = drafting(TOY)
    job, _ = started(engine, Request("abc", 20, Settings(0)))
    engine.step()
    pauses = []
    engine.advance(engine.groups()[0], lambda: pauses.append(0) or (pauses[5:] and job.cancel()))
    finish(engine)
    assert [each.ids for each in engine.cache.slots if each.ids] == [TOY.encode("abc")]


@pytest.mark.parametrize(
    ("text", "most", "expected"),
    [
        ("", 9, ""),
        ("abcd-abcd", 9, ""),
        ("abcde-123456-abcde", 9, "-1234"),
        ("abcde1 abcde2 abcde", 3, "2 a"),
        ("ababababababab", 9, "ababababa"),
        ("aaaaaa", 0, ""),
    ],
)
def test_a_text_that_repeats_itself_is_expected_to_go_on_doing_so(text, most, expected):
    assert bytes(echoed(list(text.encode()), most)).decode() == expected


def test_fast_guesses_repeats_and_writes_what_it_would_without_guesses(gpt2):
    engine = fast_engine(gpt2)
    request = Request(" The cat sat on the mat." * 4, 24, Settings(0))
    steps, texts = steps_taken(engine, request)
    engine.drafter = None
    assert steps_taken(engine, request) == (24, texts)
    assert steps <= 4
