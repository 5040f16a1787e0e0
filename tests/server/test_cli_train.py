"""`gptwalk train` and `gptwalk eval`, as a user types them."""

import io
import os
import re
import signal
import subprocess
import sys

import pytest

from gptwalk.model.base.errors import DownloadError
from gptwalk.model.formats import native
from gptwalk.model.library import catalog
from gptwalk.model.library.summaries import summary
from gptwalk.model.loading import load
from gptwalk.model.training import sources
from gptwalk.server.cli import main
from tests.support.training import PROSE, SMALL

KNOBS = " ".join(f"--{knob} {value}" for knob, value in SMALL.items())
TRAIN = f"train prose.txt --device cpu {KNOBS} --checks 2"


@pytest.fixture(autouse=True)
def _workplace(tmp_path, monkeypatch):
    def no_network(path):
        raise DownloadError("Could not download Tiny Shakespeare.")

    monkeypatch.setenv("GPTWALK_HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sources, "_download", no_network)
    (tmp_path / "prose.txt").write_text(PROSE, encoding="utf-8")


@pytest.fixture
def gptwalk(monkeypatch, capsys):
    """Run a command in this process. Returns what it printed, or the message that refused it."""

    def run(command, refused=False):
        monkeypatch.setattr(sys, "argv", ["gptwalk", *command.split()])
        with pytest.raises(SystemExit) as ended:
            main()
        printed = capsys.readouterr().out
        assert bool(ended.value.code) == refused, ended.value.code
        return ended.value.code if refused else printed

    return run


def manifest(name):
    return native.read_manifest(catalog.user_models() / name)


def test_a_trained_model_is_known_by_name_and_eval_agrees_with_its_card(gptwalk):
    printed = gptwalk(f"{TRAIN} --name poet")
    assert re.search(r"step +20 +train \d\.\d+ +validation \d\.\d+ +0:00 left", printed)
    loss = f"{load('poet').card['validation_loss']:.4f}"
    assert f"validation loss is {loss}" in printed
    assert gptwalk("eval prose.txt --model poet --validation").startswith(f"loss {loss} ")
    whole = gptwalk("eval prose.txt --model poet")
    assert f"over {len(PROSE) - 1:,} characters" in whole
    assert gptwalk("eval prose.txt --model poet") == whole


def test_several_windows_files_train_the_same_weights_as_one_clean_file(gptwalk, tmp_path):
    lines = PROSE.splitlines()
    for name, part in (("a.txt", lines[:70]), ("b.txt", [*lines[70:], ""])):
        (tmp_path / name).write_bytes("\r\n".join(part).encode("utf-8-sig"))
    gptwalk(f"{TRAIN} --name clean")
    gptwalk(f"{TRAIN} --name windows".replace("prose.txt", "a.txt b.txt"))
    assert manifest("windows").weights == manifest("clean").weights


def test_a_model_is_replaced_only_on_request(gptwalk):
    gptwalk(f"{TRAIN} --name poet")
    first = manifest("poet")
    assert "--overwrite" in gptwalk(f"{TRAIN} --name poet --seed 1", refused=True)
    assert "too little" in gptwalk(f"{TRAIN} --name poet --overwrite --context 999", refused=True)
    assert "has ended" in gptwalk("train --name poet --resume", refused=True)
    assert manifest("poet") == first
    gptwalk(f"{TRAIN} --name poet --seed 1 --overwrite")
    assert manifest("poet").weights != first.weights


def test_a_snapshot_never_replaces_a_model_unasked(gptwalk):
    gptwalk(f"{TRAIN} --name poet-early")
    assert "poet-early" in gptwalk(f"{TRAIN} --name poet --snapshot early=5", refused=True)


def test_knobs_override_a_preset_and_output_chooses_the_folder(gptwalk):
    gptwalk(f"{TRAIN} --preset minute --bias --no-tied --activation relu --output out/bigram")
    model = load("out/bigram")
    config = model.network.config
    assert (config.width, config.bias, config.tied, config.activation) == (16, True, False, "relu")
    assert model.card["steps"] == 20


@pytest.mark.parametrize(
    ("command", "advice"),
    [
        ("train prose.txt", "--name"),
        ("train prose.txt --name shakespeare", "my-shakespeare"),
        ("train absent.txt --name m", "Cannot read"),
        ("train prose.txt --name m --preset huge", "nanogpt-cpu"),
        ("train prose.txt --name m --width 10 --heads 4", "multiple of --heads"),
        ("train prose.txt --name m --batch 0", "--batch cannot be 0"),
        ("train prose.txt --name m --context 1000", "at least 10,001"),
        ("train prose.txt --name m --encoding ascii", "--encoding"),
        ("train prose.txt --name m --steps 5 --seconds 5", "Choose one"),
        ("train prose.txt --name m --resume --overwrite", "Choose one"),
        ("train prose.txt --name m --resume", "no unfinished run"),
        ("train prose.txt --name m --python-docs", "not both"),
        ("train prose.txt --name m --init bigram --layers 2", "--layers shapes a new network"),
        ("train prose.txt --name m --init bigram --context 99999", "longer than the context"),
        ("train prose.txt --name m --window 65", "--window 65 is longer than the context"),
        ("train prose.txt --name m --preset bigram --layers 2", "does nothing to a bigram"),
        ("train prose.txt --name m --preset lecture --momentum 0.5", "without --optimiser muon"),
        ("train prose.txt --name m --init nobody", "no model or folder"),
        ("train prose.txt --name m --snapshot early", "early=100"),
        ("train prose.txt --name m --snapshot late=9 --steps 8", "ends at step 8"),
        ("train --name m", "--python-docs"),
        ("eval prose.txt", "'é' (U+00E9)"),
        (f"eval {os.devnull}", "at least 2 characters"),
    ],
)
def test_a_mistake_is_explained_before_anything_is_written(gptwalk, command, advice):
    assert advice in gptwalk(command, refused=True)
    assert not catalog.home().exists()


def test_without_a_network_pythons_own_text_is_offered(gptwalk, monkeypatch):
    keyboard = io.StringIO("y\n")
    keyboard.isatty = lambda: True
    monkeypatch.setattr(sys, "stdin", keyboard)
    assert "Python's own help text instead?" in gptwalk(f"train --name docs {KNOBS}")
    assert manifest("docs").card["text"] == "Python's documentation"


def test_a_bundled_model_is_fine_tuned_on_characters_that_it_never_saw(gptwalk):
    gptwalk("train prose.txt --name tuned --init shakespeare --steps 8 --context 32 --checks 1")
    tuned = load("tuned")
    assert tuned.card["steps"] == 8
    assert tuned.decode(tuned.encode("ROMEO: café 🙂")) == "ROMEO: café 🙂"


@pytest.mark.slow
def test_gpt2_is_fine_tuned(gptwalk, tmp_path):
    (tmp_path / "short.txt").write_text("The gptwalk owl hoots twice.\n" * 12)
    knobs = "--steps 2 --batch 1 --context 8 --checks 1 --warmup 0 --precision float32"
    gptwalk(f"train short.txt --name owl --init gpt2 {knobs} --storage float16")
    before, after = (
        float(gptwalk(f"eval short.txt --validation --model {name}").split()[1])
        for name in ("gpt2", "owl")
    )
    assert after < before - 1


@pytest.mark.parametrize(
    ("ending", "status"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)], ids=["ctrl-c", "kill-9"]
)
@pytest.mark.slow
def test_an_interrupted_run_resumes_to_the_very_same_weights(gptwalk, ending, status):
    command = f"{TRAIN} --steps 300 --checks 15 --dropout 0.1"
    program = [sys.executable, "-u", "-m", "gptwalk.server.cli", *command.split()]
    with subprocess.Popen([*program, "--name", "cut"], stdout=subprocess.PIPE) as process:
        next(line for line in process.stdout if re.match(rb"step +80 ", line))
        process.send_signal(ending)
        process.stdout.read()
    assert process.returncode == status
    assert load("cut").card["steps"] > 0
    assert "--resume to continue" in gptwalk(f"{command} --name cut", refused=True)
    assert "began with --batch 8" in gptwalk("train --name cut --resume --batch 9", refused=True)
    assert "Resuming from step" in gptwalk("train --name cut --resume --device cpu")
    gptwalk(f"{command} --name whole")
    assert manifest("cut").weights == manifest("whole").weights


def test_help_lists_the_knobs_without_importing_torch():
    program = [sys.executable, "-X", "importtime", "-m", "gptwalk.server.cli", "train", "--help"]
    result = subprocess.run(program, capture_output=True, text=True, check=True)
    assert "--dropout" in result.stdout
    assert not re.search(r"\| +torch$", result.stderr, re.MULTILINE)


def test_a_model_that_overfits_is_listed_with_the_step_of_its_weights(gptwalk, tmp_path):
    name = os.fsdecode(b"caf\xe9.txt")
    (tmp_path / name).write_text("abcdefgh" * 225 + "hgfedcba" * 25)
    gptwalk(f"train {name} --device cpu {KNOBS} --name learner")
    step = manifest("learner").card["steps"]
    assert step < 20
    assert summary(catalog.resolve("learner")).weights == f"step {step} of 20"
