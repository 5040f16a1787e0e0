import errno
import itertools
from pathlib import Path

import pytest
import torch

from gptwalk.model.base.errors import UserError
from gptwalk.model.formats import native
from gptwalk.model.library import destination
from gptwalk.model.training import resuming, saving
from gptwalk.model.training.corpus import encode
from gptwalk.model.training.loop import DivergedError, Trainer
from gptwalk.model.training.loss import text_loss
from gptwalk.model.training.resuming import Plan
from gptwalk.model.training.saving import run_and_save
from gptwalk.model.training.texts import Text, from_files, from_string
from tests.support.training import PROSE, TINY, checks, same_weights, trainer


@pytest.fixture(autouse=True)
def _save_at_every_check(monkeypatch):
    monkeypatch.setattr(saving, "_SAVING_SHARE", float("inf"))


def saved(run, folder, **plan):
    return run_and_save(run, Plan(recipe=run.recipe, **plan), folder)


def abandoned(run, folder, step):
    """Leave the run as a crash would, with no chance to save."""
    reports = saved(run, folder)
    list(itertools.islice(reports, step + 1))
    reports.close()


def resumed(folder, device="cpu"):
    paused = resuming.read(folder)
    run = paused.trainer(from_string(PROSE), device)
    return run, list(run_and_save(run, paused.plan, folder))


def test_a_finished_run_leaves_only_a_model_whose_card_has_its_true_loss(tmp_path):
    run = trainer(storage="float16")
    list(saved(run, tmp_path))
    model = native.read(tmp_path)
    assert sorted(path.suffix for path in tmp_path.iterdir()) == [".json", ".safetensors"]
    assert model.card["steps"] == 20
    assert model.card["validation_loss"] == round(text_loss(model, run.corpus.validation), 4)
    assert same_weights(model.network, run.network.half().float())


def test_the_best_model_is_kept_when_a_run_overfits(tmp_path):
    run = trainer(PROSE[:200], steps=150, width=32, checks=15)
    reports = checks(saved(run, tmp_path))
    best = min(reports, key=lambda report: report.validation_loss)
    model = native.read(tmp_path)
    assert 0 < model.card["steps"] == best.step < 150
    assert model.card["validation_loss"] == pytest.approx(best.validation_loss, abs=1e-3)


@pytest.mark.parametrize(
    "knobs",
    [
        {"dropout": 0.1, "noise": 0.1, "weight_decay": 0.1, "storage": "float16"},
        {"optimiser": "adamw", "schedule": "cosine", "clip": 1},
        {"precision": "bfloat16"},
        {"precision": "float16"},
        {"architecture": "bigram", "window": 4},
    ],
    ids=str,
)
@pytest.mark.parametrize(("crash", "last_save"), [(3, 0), (12, 10), (20, 20)])
def test_a_resumed_run_ends_exactly_as_the_unbroken_one(tmp_path, knobs, crash, last_save):
    unbroken = trainer(**knobs)
    list(saved(unbroken, tmp_path / "unbroken"))
    abandoned(trainer(**knobs), tmp_path / "broken", crash)
    run, reports = resumed(tmp_path / "broken")
    assert reports[0].step == last_save
    assert same_weights(run.network, unbroken.network)
    one, other = (native.read_manifest(tmp_path / name) for name in ("broken", "unbroken"))
    assert one.weights == other.weights


def test_a_run_moves_between_devices(tmp_path, device):
    abandoned(trainer(), tmp_path, 12)
    _, reports = resumed(tmp_path, device)
    expected = list(trainer().run())[-1].validation_loss
    assert reports[-1].validation_loss == pytest.approx(expected, abs=0.02)


def test_a_resumed_time_budget_counts_the_time_already_spent(tmp_path):
    run = trainer(seconds=3600)
    for report in saved(run, tmp_path):
        if report.step == 3:
            run.stop()
    again = resuming.read(tmp_path).trainer(from_string(PROSE), "cpu")
    start, following = itertools.islice(again.run(), 2)
    assert start == run.progress
    assert following.seconds > start.seconds


def test_a_file_whose_name_is_not_unicode_is_remembered(tmp_path):
    name = "caf\udce9.txt"
    text = Text(from_files([Path(name)]).name, [PROSE])
    next(saved(Trainer(encode(text), TINY, "cpu"), tmp_path, files=(name,)))
    assert native.read(tmp_path).card["text"] == "caf\ufffd.txt"
    assert resuming.read(tmp_path).plan.files == (name,)


def test_resuming_on_another_text_is_refused(tmp_path):
    abandoned(trainer(), tmp_path, 7)
    with pytest.raises(UserError, match="not the text that this run began with"):
        resuming.read(tmp_path).trainer(from_string(PROSE.replace("cat", "tac")))


@pytest.mark.parametrize("length", [0, 1000])
def test_a_damaged_resume_file_names_the_way_out(tmp_path, length):
    abandoned(trainer(), tmp_path, 7)
    path = tmp_path / destination.RESUME_FILE
    path.write_bytes(path.read_bytes()[:length])
    with pytest.raises(UserError, match=r"damaged.*--init"):
        resuming.read(tmp_path)


def test_a_resume_file_from_a_newer_gptwalk_asks_for_an_upgrade(tmp_path):
    torch.save({"version": resuming.VERSION + 1}, tmp_path / destination.RESUME_FILE)
    with pytest.raises(UserError, match=r"version 2.*Upgrade"):
        resuming.read(tmp_path)


def test_a_run_that_blows_up_keeps_its_last_good_model(tmp_path, monkeypatch):
    monkeypatch.setattr(saving, "_SAVE_EVERY", 0)
    run = trainer()
    reports = saved(run, tmp_path)
    list(itertools.islice(reports, 13))
    monkeypatch.setattr(
        run.optimiser, "step", lambda: run.network.unembed.weight.data.fill_(torch.nan)
    )
    with pytest.raises(DivergedError, match=r"step 14.*from step 10, is kept"):
        list(reports)
    assert native.read(tmp_path).next_logits([0]).isfinite().all()
    assert resuming.read(tmp_path).state["progress"]["step"] == 12


def test_a_full_disk_is_explained_and_spares_the_earlier_save(tmp_path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    reports = saved(trainer(), tmp_path)
    list(itertools.islice(reports, 7))
    with monkeypatch.context() as patch:
        patch.setattr("os.fsync", full)
        with pytest.raises(UserError, match="No space left"):
            list(reports)
    assert native.read(tmp_path).card["steps"] == 5
    assert resumed(tmp_path)[1][-1].step == 20


def test_snapshots_hold_the_weights_of_their_step(tmp_path):
    list(saved(trainer(), tmp_path / "poet", snapshots={"new": 0, "young": 7}))
    run = trainer()
    assert same_weights(native.read(tmp_path / "poet-new").network, run.network)
    list(itertools.islice(run.run(), 8))
    young = native.read(tmp_path / "poet-young")
    assert same_weights(young.network, run.network)
    assert young.card["validation_loss"] == round(text_loss(young, run.corpus.validation), 4)


def test_two_runs_cannot_share_a_folder(tmp_path):
    first = saved(trainer(), tmp_path)
    next(first)
    with pytest.raises(UserError, match="Another run"):
        next(saved(trainer(seed=1), tmp_path))
    assert list(first)[-1].step == 20


@pytest.mark.parametrize("name", ["", "..", "../up", "a/b", "a b", ".hidden", "end.", "x" * 65])
def test_a_name_cannot_leave_the_models_folder(name):
    with pytest.raises(UserError, match="cannot name a model"):
        destination.folder_for(name)


@pytest.mark.parametrize("name", ["shakespeare", "bigram", "gpt2"])
def test_built_in_names_are_reserved(name):
    with pytest.raises(UserError, match="built-in"):
        destination.folder_for(name)


def test_a_folder_of_other_things_is_never_written_into(tmp_path):
    (tmp_path / "thesis.txt").write_text("mine")
    for place in (tmp_path, tmp_path / "thesis.txt"):
        with pytest.raises(UserError, match="something other than a gptwalk model"):
            destination.check_free(place, overwrite=True)


def files_in(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def test_a_model_and_its_snapshots_are_replaced_only_by_a_finished_run(tmp_path):
    folder, early, plan = tmp_path / "poet", tmp_path / "poet-early", {"snapshots": {"early": 2}}
    list(saved(trainer(), folder, **plan))
    for name in ("history.jsonl", "text.txt", "snapshots/3/model.json"):
        (folder / name).parent.mkdir(exist_ok=True, parents=True)
        (folder / name).write_text("of the old run")
    before = files_in(folder), files_in(early)
    reports = saved(trainer(seed=5), folder, **plan)
    list(itertools.islice(reports, 12))
    reports.close()
    assert (files_in(folder), files_in(early)) == before
    run, _ = resumed(folder)
    assert same_weights(native.read(folder).network, run.network)
    assert native.read(early).card["recipe"]["seed"] == 5
    assert sorted(path.suffix for path in folder.iterdir()) == [".json", ".safetensors"]


def test_a_text_that_the_user_keeps_beside_a_model_outlives_its_replacement(tmp_path):
    list(saved(trainer(), tmp_path))
    (tmp_path / "text.txt").write_text("mine")
    list(saved(trainer(seed=5), tmp_path))
    assert (tmp_path / "text.txt").read_text() == "mine"
