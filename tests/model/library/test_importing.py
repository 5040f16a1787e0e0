import errno
import os

import pytest
import torch
from typer.testing import CliRunner

from gptwalk.model.base.errors import UserError
from gptwalk.model.formats.hints import Hints
from gptwalk.model.library import catalog
from gptwalk.model.library.importing import import_model
from gptwalk.model.loading import load
from gptwalk.server.cli.commands import app
from tests.support.checkpoints import ALPHABET, lecture_gpt, lecture_logits, nanogpt, save_nanogpt
from tests.support.toys import plain_logits, save_llama


@pytest.fixture(autouse=True)
def _workplace(tmp_path, monkeypatch):
    monkeypatch.setenv("GPTWALK_HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def checkpoint(tmp_path):
    return save_nanogpt(tmp_path / "nanoGPT", nanogpt())


def kept():
    return {path: path.is_file() and path.read_bytes() for path in catalog.user_models().rglob("*")}


def test_the_command_keeps_a_model_that_outlives_its_files(tmp_path):
    weights = lecture_gpt()
    torch.save(weights, "colab.pth")
    (tmp_path / "poems.txt").write_text(ALPHABET * 3, encoding="utf-16")
    options = ["--vocab", "poems.txt", "--encoding", "utf-16", "--scale", "width"]
    result = CliRunner().invoke(app, ["import", "colab.pth", "--name", "poet", *options])
    assert result.exit_code == 0, result.exception
    assert "as in the Colab notebook" in result.output
    assert "gptwalk --model poet" in result.output
    (tmp_path / "colab.pth").unlink()
    logits = plain_logits(load("poet", "cpu"), [3, 1, 4])
    torch.testing.assert_close(logits, lecture_logits(weights, [3, 1, 4], colab=True))


def test_a_file_is_served_under_its_own_name(checkpoint):
    assert catalog.resolve("nanoGPT/out/ckpt.pt") == catalog.Entry(
        "ckpt.pt", "path", str(checkpoint)
    )


def test_a_name_is_kept_safe_unless_overwriting(checkpoint, tmp_path):
    import_model(checkpoint, "mine")
    save_llama(tmp_path / "llama")
    for name, cause in [("mine", "--overwrite"), ("gpt2", "built-in"), ("../x", "cannot name")]:
        with pytest.raises(UserError, match=cause):
            import_model(tmp_path / "llama", name)
    import_model(tmp_path / "llama", "mine", overwrite=True)
    assert load("mine", "cpu").network.config.architecture == "llama"


def test_a_hint_that_would_be_ignored_is_refused(checkpoint, tmp_path):
    save_llama(tmp_path / "llama")
    with pytest.raises(UserError, match="needs no --vocab"):
        import_model(tmp_path / "llama", "mine", Hints(vocab=checkpoint))
    with pytest.raises(UserError, match=r"has 3 heads\. Leave --heads out"):
        import_model(checkpoint, "mine", Hints(heads=2))
    assert not kept()


def test_a_run_that_diverged_is_not_kept(tmp_path):
    saved = nanogpt()
    saved["model"]["transformer.wte.weight"][3, 3] = torch.nan
    with pytest.raises(UserError, match=r"NaN.*earlier checkpoint"):
        import_model(save_nanogpt(tmp_path / "nanoGPT", saved), "mine")
    assert not kept()


@pytest.mark.parametrize("name", ["new", "old"])
def test_a_full_disk_leaves_the_models_as_they_were(name, checkpoint, tmp_path, monkeypatch):
    import_model(checkpoint, "old")
    save_llama(tmp_path / "llama")
    before, room = kept(), [2]

    def fsync(descriptor):
        room[0] -= 1
        if room[0] < 0:
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", fsync)
    with pytest.raises(UserError, match=r"No space left.*GPTWALK_HOME"):
        import_model(tmp_path / "llama", name, overwrite=True)
    assert kept() == before
