"""Nobody starves, and nothing is read twice. Work is counted in tokens and steps, not timed."""

from gptwalk.model.engine.engine import Engine
from gptwalk.model.engine.requests import Request, joined
from gptwalk.model.parts.settings import Settings
from tests.support.engines import expected_text, finish, slot_bytes, started
from tests.support.toys import letters, toy_model

TOY = toy_model(context=128)


def request(length, count, seed=0):
    return Request(letters(length, seed), count, Settings(2, seed=seed))


def tokens_to_answer(engine, *requests):
    before = engine.tokens_read
    texts = [each.text for each in engine.complete(*requests)]
    assert texts == [expected_text(TOY, each) for each in requests]
    return engine.tokens_read - before


def test_each_token_is_read_once():
    assert tokens_to_answer(Engine(TOY, chunk=7), request(50, 20)) == 50 + 19


def test_a_writer_gets_a_token_from_every_step_while_long_and_sliding_prompts_are_read():
    engine = Engine(TOY, chunk=8)
    _, writer = started(engine, request(2, 100))
    engine.step()
    _, long = started(engine, request(120, 1, seed=1))
    _, sliding = started(engine, request(200, 50, seed=2))
    for step in range(2, 60):
        before = engine.tokens_read
        engine.step()
        assert len(writer) == step
        assert engine.tokens_read - before <= 1 + 8
    assert long[-1].finish
    assert sliding


def test_a_short_prompt_does_not_wait_for_a_long_one_that_came_first():
    engine = Engine(TOY, chunk=8)
    _, long = started(engine, request(120, 1))
    _, short = started(engine, request(4, 1, seed=1))
    engine.step()
    engine.step()
    assert (len(short), long) == (1, [])


def test_walking_on_by_one_token_reads_one_token():
    engine = Engine(TOY)
    assert [tokens_to_answer(engine, request(n, 1)) for n in (60, 61, 62, 62)] == [60, 1, 1, 1]


def test_a_branch_reads_only_what_differs_and_leaves_the_trunk_cached():
    engine, trunk = Engine(TOY), "a" * 100
    prompts = [trunk, trunk[:70] + "bcd", trunk + "e"]
    assert [tokens_to_answer(engine, Request(each, 1)) for each in prompts] == [100, 3, 1]


def test_changing_only_the_end_of_a_prompt_evicts_nothing_else():
    engine = Engine(TOY, 2 * slot_bytes(TOY))
    prompts = ["b" * 30, "a" * 100, "a" * 98 + "cd", "b" * 30]
    assert [tokens_to_answer(engine, Request(each, 1)) for each in prompts] == [30, 100, 2, 1]


def test_several_choices_of_one_prompt_read_it_once():
    choices = [Request(letters(100), 1, Settings(seed=0, choice=n)) for n in range(6)]
    assert tokens_to_answer(Engine(TOY, chunk=40), *choices) <= 100 + 5 * 20


def test_the_longest_unused_prefix_is_the_one_forgotten():
    engine = Engine(TOY, 2 * slot_bytes(TOY))
    costs = [tokens_to_answer(engine, Request(letter * 30, 1)) for letter in "abacab"]
    assert costs == [30, 30, 1, 30, 1, 30]


def test_a_job_with_many_choices_makes_room_for_a_newcomer_and_still_finishes_right():
    engine, many = Engine(TOY, 4 * slot_bytes(TOY)), [request(5, 30, seed) for seed in range(10)]
    _, large = started(engine, *many)
    for _ in range(5):
        engine.step()
    _, small = started(engine, request(3, 1, seed=11))
    engine.step()
    assert small[-1].finish
    finish(engine)
    assert [each.text for each in joined(large)] == [expected_text(TOY, each) for each in many]


def test_a_cancelled_job_gives_its_slot_to_the_next_and_hears_no_more():
    engine = Engine(TOY, cache_bytes=0)
    job, first = started(engine, request(3, 1000))
    _, second = started(engine, request(3, 5, seed=1))
    engine.step()
    assert (len(first), len(second), engine.load) == (1, 0, 2)
    job.cancel()
    engine.step()
    assert (len(first), len(second), engine.load) == (1, 1, 1)


def test_gpt2_reads_less_at_a_time_while_someone_is_writing(gpt2):
    def read_in_one_step(*prompts):
        before = engine.tokens_read
        jobs = [started(engine, Request(ids, 9, ignore_eos=True))[0] for ids in prompts]
        engine.step()
        return engine.tokens_read - before, jobs

    engine = Engine(gpt2)
    alone, [job] = read_in_one_step([1] * 300)
    job.cancel()
    read_in_one_step([2])
    assert (alone, read_in_one_step([3] * 300)[0]) == (272, 1 + 32)
