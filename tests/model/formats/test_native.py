import errno
import json
import os

import pytest
import safetensors.torch
import torch
from torch.testing import assert_close

from gptwalk.model.base.errors import UserError
from gptwalk.model.formats import native
from gptwalk.model.library.opening import read
from tests.support.toys import TOYS, plain_logits, save_as_hugging_face, toy_model

IDS = [3, 1, 4, 1, 5, 9]


@pytest.fixture
def folder(tmp_path):
    native.write(toy_model(), tmp_path / "poet")
    return tmp_path / "poet"


def weights_file(folder):
    [path] = folder.glob("*.safetensors")
    return path


def rewrite_manifest(folder, change):
    manifest = json.loads((folder / "model.json").read_bytes())
    change(manifest)
    (folder / "model.json").write_text(json.dumps(manifest))


@pytest.mark.parametrize("make", TOYS.values(), ids=TOYS)
def test_a_saved_model_comes_back_the_same(make, tmp_path):
    model = make()
    native.write(model, tmp_path)
    again = native.read(tmp_path)
    assert torch.equal(plain_logits(again, IDS), plain_logits(model, IDS))
    assert again.parameter_count == model.parameter_count
    assert again.encode("é🙂\n") == model.encode("é🙂\n")


def test_a_subword_tokenizer_is_saved_beside_the_weights(tmp_path):
    save_as_hugging_face(tmp_path / "theirs")
    model = read(tmp_path / "theirs")
    native.write(model, tmp_path / "ours")
    again = native.read(tmp_path / "ours")
    assert again.encode("any téxt") == model.encode("any téxt")
    assert (again.tokenizer.start_id, again.tokenizer.end_id) == (0, 0)
    assert_close(plain_logits(again, IDS), plain_logits(model, IDS))


def test_a_model_is_versioned_json_and_safetensors_that_other_programs_can_read(folder):
    manifest = json.loads((folder / "model.json").read_bytes())
    assert (manifest["format"], manifest["version"]) == ("gptwalk-model", 1)
    assert {path.name for path in folder.iterdir()} == {"model.json", manifest["weights"]}
    stored = safetensors.torch.load_file(folder / manifest["weights"])
    assert torch.equal(stored["token_table.weight"], toy_model().network.token_table.weight)


def test_weights_stored_as_float16_run_as_float32(tmp_path):
    native.write(toy_model(), tmp_path, torch.float16)
    table = native.read(tmp_path).network.token_table.weight
    assert torch.equal(table, toy_model().network.token_table.weight.half().float())


def test_saving_again_leaves_only_the_new_model(folder):
    native.write(toy_model(seed=1), folder)
    assert len(list(folder.iterdir())) == 2
    assert torch.equal(plain_logits(native.read(folder), IDS), plain_logits(toy_model(seed=1), IDS))


@pytest.mark.parametrize("files_written", [0, 1])
def test_a_save_that_is_cut_short_leaves_the_previous_model(files_written, folder, monkeypatch):
    room = [files_written]

    def fsync(descriptor):
        room[0] -= 1
        if room[0] < 0:
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", fsync)
    with pytest.raises(OSError, match="No space"):
        native.write(toy_model(seed=1), folder)
    assert torch.equal(plain_logits(native.read(folder), IDS), plain_logits(toy_model(), IDS))
    assert not list(folder.glob(".*"))


def test_a_manifest_that_an_editor_saved_with_a_bom_and_crlf_still_loads(folder):
    path = folder / "model.json"
    path.write_text(path.read_text(encoding="utf-8"), encoding="utf-8-sig", newline="\r\n")
    assert native.read(folder).tokenizer.characters == toy_model().tokenizer.characters


def test_a_newer_version_asks_for_an_upgrade_whatever_else_it_holds(folder):
    (folder / "model.json").write_text('{"format": "gptwalk-model", "version": 2, "parts": []}')
    with pytest.raises(UserError, match=r"version 2.*Upgrade gptwalk"):
        native.read(folder)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda m: m["tokenizer"].update(characters="abc"), "3 tokens, but the network has 30"),
        (lambda m: m["config"].update(layers=4), "lack 'blocks.3"),
        (lambda m: m["config"].update(layers=2), "unexpected 'blocks.2"),
        (lambda m: m["config"].update(context=10**10), r"position_table.* has shape \[32, 24\]"),
        (lambda m: m["config"].update(width=10**30), "sizes are impossibly large"),
        (lambda m: m["config"].update(heads=0), "heads: Input should be greater than 0"),
        (lambda m: m["config"].update(architecture="lstm"), "lstm"),
        (lambda m: m.update(weights="../other/weights.safetensors"), "weights: String should"),
        (lambda m: m.update(format="other"), "format: Input should be 'gptwalk-model'"),
    ],
)
def test_a_manifest_that_does_not_fit_its_weights_names_the_cause(change, cause, folder):
    rewrite_manifest(folder, change)
    with pytest.raises(UserError, match=cause):
        native.read(folder)


@pytest.mark.parametrize("share", [0, 0.01, 0.9])
@pytest.mark.parametrize("pattern", ["model.json", "*.safetensors"])
def test_an_empty_or_truncated_file_is_named_with_the_way_out(pattern, share, folder):
    [path] = folder.glob(pattern)
    os.truncate(path, int(path.stat().st_size * share))
    with pytest.raises(UserError, match=f"{path.name} of the model poet.*save it again"):
        native.read(folder)


def test_a_pickled_module_is_never_unpickled(folder):
    torch.save(toy_model().network, weights_file(folder))
    with pytest.raises(UserError, match="not a safetensors file"):
        native.read(folder)


def test_missing_weights_are_reported(folder):
    weights_file(folder).unlink()
    with pytest.raises(UserError, match="the file is missing"):
        native.read(folder)
