import pytest

from gptwalk.model.engine.engine import Engine
from gptwalk.model.engine.requests import Request
from gptwalk.model.engine.slots import DEFAULT_BYTES, MAX_SLOTS, Slots
from tests.support.engines import slot_bytes, started
from tests.support.toys import letters, toy_llama, toy_model

TOY = toy_model()


@pytest.mark.parametrize(("budget", "slots"), [(0, 1), (1, 1), (3.9, 3), (1000, MAX_SLOTS)])
def test_the_budget_buys_whole_slots_and_at_least_one(budget, slots):
    one = 3 * 2 * 32 * 24 * 4  # layers, keys and values, positions, channels, bytes
    cache = Slots(TOY, int(budget * one))
    assert (len(cache.slots), cache.memory.nbytes) == (slots, slots * one)


def test_keys_and_values_that_heads_share_are_stored_once():
    assert slot_bytes(toy_llama(kv_heads=1)) * 4 == slot_bytes(toy_llama(kv_heads=4))


def test_gpt2_fits_the_default_budget_with_room_for_sixteen_streams(gpt2):
    cache = Slots(gpt2)
    assert cache.memory.nbytes <= DEFAULT_BYTES
    assert len(cache.slots) >= 16


def test_more_requests_than_slots_take_turns_in_the_same_memory():
    engine = Engine(TOY, 3 * slot_bytes(TOY))
    memory = engine.cache.memory
    jobs = [started(engine, Request(letters(28, seed), 10)) for seed in range(12)]
    while engine.busy:
        engine.step()
        assert sum(job.running for job, _ in jobs) <= 3
        assert all(len(slot.ids) <= TOY.context for slot in engine.cache.slots)
    assert [len(chunks) for _, chunks in jobs] == [10] * 12
    assert engine.cache.memory is memory
