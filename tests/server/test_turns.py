"""Callers take turns on the worker. These tests watch the order of work, and time nothing."""

import asyncio
import random
import time

import pytest
import torch

from gptwalk.model.engine.engine import Engine
from gptwalk.model.engine.requests import Request, joined
from gptwalk.model.lessons.descent import teach
from gptwalk.model.parts.settings import Settings
from gptwalk.model.tracing.edits import Edit
from gptwalk.model.tracing.tensor_cache import TensorCache
from gptwalk.model.tracing.tracer import Tracer
from gptwalk.server.hosting.feeds import Feed
from gptwalk.server.hosting.turns import Turns
from gptwalk.server.hosting.worker import Worker
from gptwalk.server.web.callers import CALLER, Caller, is_presenter
from tests.support.engines import expected_text, slot_bytes
from tests.support.toys import letters, toy_model

TOY = toy_model(context=128)


def acting(name, action):
    """A task in which `action` is awaited by the presenter, or by a student of this name."""

    async def act():
        CALLER.set(Caller("presenter" if name == "presenter" else "audience", name))
        return await action()

    return asyncio.ensure_future(act())


def run(scene):
    return asyncio.run(asyncio.wait_for(scene(), 60))


@pytest.fixture
def restless(monkeypatch):
    """A worker that offers the turn to another at every pause."""
    monkeypatch.setattr("gptwalk.server.hosting.worker._TURN_SECONDS", 0)
    monkeypatch.setattr("gptwalk.server.hosting.worker._LINGER_SECONDS", 0)
    return Worker()


@pytest.mark.parametrize("heavy", ["student", "presenter"])
@pytest.mark.parametrize("light", ["presenter", "student", "another"])
def test_a_job_that_never_ends_holds_nobody_up(heavy, light, monkeypatch):
    monkeypatch.setattr("gptwalk.server.hosting.turns._PRESENTER_BURST", 0.1)
    worker = Worker()

    def endless():
        while True:
            time.sleep(0.001)
            worker.pause()

    async def scene():
        hog = acting(heavy, lambda: worker.run(endless))
        assert await acting(light, lambda: worker.run(lambda: 7)) == 7
        assert not hog.done()
        await worker.stop()
        await asyncio.wait([hog])
        return hog.exception().code

    assert run(scene) == "server_stopping"


def test_time_is_shared_evenly_among_students_and_the_presenter_has_four_fifths():
    class Claim:
        def __init__(self, name, seconds):
            self.urgent, self.accounts, self.spent = name == "presenter", [name], 0.0
            self.seconds = seconds

    turns, claims = Turns(), [Claim("presenter", 0.02), Claim("a", 0.01), Claim("b", 0.3)]
    for _ in range(20_000):
        claim = turns.next(claims)
        turns.charge(claim, claim.seconds, others_waited=True)
    total = sum(claim.spent for claim in claims)
    assert [claim.spent / total for claim in claims] == pytest.approx([0.8, 0.1, 0.1], abs=0.01)


def test_a_class_that_asks_for_one_pass_has_it_run_once(restless):
    model, runs = toy_model(), []
    model.network.blocks[0].attn_norm.register_forward_pre_hook(lambda *_: runs.append(1))
    tracer = Tracer(model, TensorCache(wait_until=restless.wait_until), pause=restless.pause)

    async def scene():
        asks = [acting(name, lambda: restless.run(lambda: tracer.trace("abc"))) for name in "abcde"]
        return await asyncio.gather(*asks)

    assert (len(run(scene)), len(runs)) == (5, 1)


def test_passes_and_lessons_that_are_cut_into_each_other_give_what_they_give_alone(restless):
    def works(tracer, pause):
        edits = [Edit(op="zero", step="attn.mix", layer=1, head=0)]
        return [
            lambda: tracer.trace(letters(30)).tensor("logits").tolist(),
            lambda: teach(TOY, letters(20), pause=pause),
            lambda: tracer.trace(letters(30), edits).tensor("logits").tolist(),
            lambda: (pause(), torch.is_inference_mode_enabled())[1] or pause != restless.pause,
        ]

    cache = TensorCache(is_urgent=is_presenter, wait_until=restless.wait_until)
    together = works(Tracer(TOY, cache, pause=restless.pause), restless.pause)

    async def scene():
        asks = [acting(str(n), lambda w=work: restless.run(w)) for n, work in enumerate(together)]
        return await asyncio.gather(*asks)

    assert run(scene) == [work() for work in works(Tracer(TOY), lambda: None)]


@pytest.mark.parametrize("seed", range(6))
def test_streams_that_pause_and_lose_their_slots_write_what_the_plain_loop_writes(restless, seed):
    dice = random.Random(seed)
    engine = Engine(TOY, dice.choice([1, 2, 4]) * slot_bytes(TOY), chunk=8)

    async def write(requests, delay, abandon):
        await asyncio.sleep(delay)
        feed = Feed(restless, engine, engine.prepare(requests))
        if abandon:
            await asyncio.sleep(delay)
            return feed.close()
        texts = [each.text for each in joined(await feed.all())]
        assert texts == [expected_text(TOY, each) for each in requests]

    def visit():
        requests = [
            Request(letters(dice.choice([3, 60, 125]), dice.randrange(3)), 6, Settings(2, seed=n))
            for n in range(dice.choice([1, 3]))
        ]
        plan = requests, dice.random() / 10, dice.random() < 0.2
        return acting(dice.choice(["presenter", "a", "b", "c"]), lambda: write(*plan))

    async def scene():
        await asyncio.gather(*(visit() for _ in range(10)))

    run(scene)


def test_long_prompts_neither_share_a_pass_with_others_nor_take_the_last_slot():
    engine = Engine(TOY, 3 * slot_bytes(TOY), chunk=8)
    for n, owner in enumerate("abc"):
        engine.submit(engine.prepare([Request(letters(120, n), 1)]), print, owner)
    engine.submit(engine.prepare([Request("a", 9)]), print, "short")
    assert [[each.job.owner for each in group] for group in engine.groups()] == [
        ["a"], ["b"], ["short"],
    ]  # fmt: skip


def test_the_audience_cannot_push_the_presenters_pass_out_of_the_store():
    presenting = True
    cache = TensorCache(2**20, is_urgent=lambda: presenting)
    cache.get("on stage", lambda: {"x": torch.zeros(2**14)})
    presenting = False
    for key in range(50):
        cache.get(key, lambda: {"x": torch.zeros(2**14)})
    assert cache.peek("on stage")
    assert cache.peek(49)
    assert cache.used <= 2**20
