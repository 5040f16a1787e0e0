import copy
import math

import pytest
import torch

from gptwalk.model.base.errors import UserError
from gptwalk.model.parts.settings import Settings
from gptwalk.model.sampling import generate
from gptwalk.model.training import loop, start
from gptwalk.model.training.corpus import encode
from gptwalk.model.training.loop import DivergedError, Trainer
from gptwalk.model.training.loss import bigram_loss, uniform_loss
from gptwalk.model.training.presets import PRESETS, preset
from gptwalk.model.training.texts import from_string
from tests.support.training import PROSE, TINY, checks, same_weights, trainer


def finished(run):
    list(run.run())
    return run.network


@pytest.mark.slow
def test_a_gpt_goes_from_guessing_to_beating_the_bigram(device):
    run = trainer(device=device, steps=120, width=32, precision="auto")
    first, *_, last = checks(run.run())
    assert first.validation_loss == pytest.approx(uniform_loss(run.corpus), abs=0.15)
    assert last.validation_loss < bigram_loss(run.corpus) - 0.2


def test_the_bigram_preset_learns_what_counting_pairs_finds():
    corpus = encode(from_string(PROSE))
    run = Trainer(corpus, PRESETS["bigram"].changed(steps=1500), "cpu")
    assert checks(run.run())[-1].validation_loss == pytest.approx(bigram_loss(corpus), abs=0.08)
    assert (run.window, run.model.context) == (8, 256)


def test_every_step_is_reported_and_the_checks_are_evenly_spaced():
    reports = list(trainer().run())
    assert [report.step for report in reports] == list(range(21))
    assert [report.step for report in checks(reports)] == [0, 5, 10, 15, 20]
    assert reports[0].seconds_left is None
    assert reports[10].seconds_left == pytest.approx(reports[10].seconds)
    assert reports[-1].seconds_left == 0


def test_all_training_runs_the_listing(monkeypatch):
    monkeypatch.setattr(loop, "train_step", lambda *_: torch.tensor(1.0))
    assert same_weights(finished(trainer()), trainer().network)


def test_the_seed_decides_the_run_and_watching_does_not_disturb_it():
    knobs = {"dropout": 0.1, "noise": 0.1}
    watched = trainer(**knobs)
    with torch.no_grad():
        for _ in watched.run():
            torch.rand(1)
            generate(watched.model, "the", 2, Settings())
    assert same_weights(watched.network, finished(trainer(**knobs)))
    assert not same_weights(watched.network, finished(trainer(**knobs, seed=1)))


@pytest.mark.parametrize(
    "knob",
    ["dropout", "noise", "weight_decay", "clip", "momentum", "muon_rate", "beta1", "beta2"],
)
def test_each_knob_reaches_the_run(knob):
    assert not same_weights(finished(trainer(steps=3, **{knob: 0.1})), finished(trainer(steps=3)))


def test_the_validation_text_has_no_effect_on_the_weights():
    cut = len(PROSE) * 9 // 10
    other = PROSE[:cut] + PROSE[cut:][::-1]
    assert same_weights(finished(trainer(other)), finished(trainer()))


def test_stopping_ends_with_a_check_of_the_last_step():
    run, reports = trainer(), []
    for report in run.run():
        reports.append(report)
        if report.step == 7:
            run.stop()
    assert [report.step for report in checks(reports)] == [0, 5, 7]
    assert reports[-1].done == 7 / 20


def under_a_budget(monkeypatch, check_seconds):
    """A run of 100 seconds by a clock on which each step takes one."""
    now, shares = [0.0], []

    def taking(seconds, function):
        def timed(*arguments):
            now[0] += seconds
            return function(*arguments)

        return timed

    monkeypatch.setattr(loop, "train_step", taking(1, loop.train_step))
    monkeypatch.setattr(loop, "mean_loss", taking(check_seconds, loop.mean_loss))
    run = Trainer(
        trainer().corpus, TINY.changed(seconds=100, checks=10), "cpu", clock=lambda: now[0]
    )
    monkeypatch.setattr(run.optimiser, "set_rate", shares.append)
    return list(run.run()), now[0], shares


def test_a_time_budget_holds_the_whole_schedule_and_its_checks(monkeypatch):
    reports, seconds, shares = under_a_budget(monkeypatch, check_seconds=1)
    assert seconds == 100
    assert len(checks(reports)) == 11
    assert max(shares) == 1
    assert shares[-1] < 0.02


def test_slow_checks_do_not_use_up_a_time_budget(monkeypatch):
    reports, seconds, _ = under_a_budget(monkeypatch, check_seconds=10)
    assert seconds == 100
    assert reports[-1].step >= 70


def test_a_loss_that_is_not_a_number_stops_the_run_with_advice():
    with pytest.raises(DivergedError, match=r"step \d+.*--learning-rate 1e\+29"):
        finished(trainer(learning_rate=1e30))


def test_a_network_too_large_for_memory_is_explained():
    with pytest.raises(UserError, match="not enough memory"):
        trainer(width=2**50)


@pytest.mark.parametrize("text", ["", "x" * 100])
def test_too_little_text_is_refused_with_the_least_length(text):
    with pytest.raises(UserError, match=f"has {len(text)} characters.*at least 2,561"):
        trainer(text, context=256)


@pytest.mark.parametrize("knobs", [{}, {"tied": False, "bias": True}, {"architecture": "bigram"}])
def test_fine_tuning_learns_new_characters_on_a_copy(knobs):
    base = trainer(**knobs)
    before = copy.deepcopy(finished(base))
    corpus = encode(from_string("the QUIZ 42.\n" * 50), base.model.tokenizer)
    run = Trainer(
        corpus, TINY.changed(steps=40, context=999, learning_rate=0.05), "cpu", base.model
    )
    known = base.model.next_logits([1, 2, 3])
    torch.testing.assert_close(run.model.next_logits([1, 2, 3])[: len(known)], known)
    finished(run)
    assert generate(run.model, "the Q", 3, Settings(temperature=0)) == "the QUIZ"
    assert same_weights(base.network, before)


@pytest.mark.parametrize(
    ("name", "parameters"), [("lecture", 10_788_929), ("nanogpt-cpu", 804_096), ("bigram", 4_225)]
)
def test_presets_have_the_sizes_of_their_originals(name, parameters):
    with torch.device("meta"):
        network = start.fresh(PRESETS[name], 65)
    assert sum(weight.numel() for weight in network.parameters()) == parameters


@pytest.mark.parametrize("name", PRESETS)
def test_every_preset_trains(name):
    recipe = preset(name).changed(layers=1, width=48, context=16, batch=4, steps=30, seconds=None)
    first, last = checks(Trainer(trainer().corpus, recipe.changed(checks=1), "cpu").run())
    assert last.validation_loss < first.validation_loss


@pytest.mark.parametrize(
    ("knob", "value"),
    [("steps", 0), ("dropout", 1), ("learning_rate", math.nan), ("seconds", math.inf)],
)
def test_a_knob_out_of_range_is_named_with_its_value(knob, value):
    with pytest.raises(UserError, match=f"--{knob.replace('_', '-')} cannot be {value}"):
        TINY.changed(**{knob: value})
