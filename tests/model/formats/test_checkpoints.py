"""nanoGPT's and the lecture's checkpoints compute here what they computed there."""

import pytest
import safetensors.torch
import torch
from torch.testing import assert_close

from gptwalk.model.base.errors import UserError
from gptwalk.model.formats.hints import Hints
from gptwalk.model.library.opening import read
from gptwalk.model.loading import load
from tests.support import checkpoints
from tests.support.checkpoints import ALPHABET, lecture_gpt, lecture_logits, nanogpt, save_nanogpt
from tests.support.toys import plain_logits

IDS = [3, 1, 4, 1, 5, 9, 2, 6]


def assert_same(model, expected):
    assert_close(plain_logits(model, IDS), expected, atol=5e-5, rtol=0)


def save_lecture(folder, weights, text=ALPHABET * 4):
    torch.save(weights, folder / "model.pt")
    (folder / "input.txt").write_text(text, encoding="utf-8", newline="")
    return folder / "model.pt"


@pytest.mark.parametrize(
    "choices",
    [
        {},
        {"bias": True},
        {"prefix": "_orig_mod."},
        {"prefix": "module._orig_mod.", "layers": 11, "heads": 1, "width": 5, "context": 8},
    ],
    ids=str,
)
def test_nanogpt_finds_its_vocabulary_and_gives_its_own_logits(choices, tmp_path):
    saved = nanogpt(**choices)
    model = load(str(save_nanogpt(tmp_path, saved, ALPHABET[::-1])), "cpu")
    assert_same(model, checkpoints.nanogpt_logits(saved, IDS))
    assert model.encode("🙂\n") == [0, len(ALPHABET) - 1]
    assert (model.card["validation_loss"], model.card["steps"]) == (2.5, 7)
    assert model.network.config.tied


def test_a_served_checkpoint_is_unmoved_by_a_run_that_saves_over_it(tmp_path):
    path = save_nanogpt(tmp_path, nanogpt())
    model = read(path)
    with path.open("r+b") as file:
        file.write(bytes(path.stat().st_size))
    assert_same(model, checkpoints.nanogpt_logits(nanogpt(), IDS))


def test_the_oldest_nanogpt_files_store_masks_and_lack_fields(tmp_path):
    saved = nanogpt(bias=True)
    saved["model"]["transformer.h.0.attn.bias"] = torch.ones(1, 1, 16, 16).tril()
    del saved["model_args"]["bias"], saved["model_args"]["vocab_size"], saved["config"]
    torch.save(saved, tmp_path / "ckpt.pt", _use_new_zipfile_serialization=False)
    (tmp_path / "meta.pkl").write_bytes(checkpoints.meta())
    assert_same(read(tmp_path), checkpoints.nanogpt_logits(saved, IDS))


@pytest.mark.parametrize("rows", [50257, 50304])
@pytest.mark.slow
def test_nanogpt_with_gpt2s_vocabulary_has_no_padded_ids(rows, tmp_path):
    saved = nanogpt(vocab=rows)
    model = read(save_nanogpt(tmp_path, saved, alphabet=None))
    assert_same(model, checkpoints.nanogpt_logits(saved, IDS)[:, :50257])
    assert (model.encode("🙂"), model.tokenizer.end_id) == ([8582, 25081], 50256)


@pytest.mark.parametrize("dataset", ["../elsewhere", "{root}/elsewhere", "*", ["verse"], None])
def test_the_datasets_name_leads_nowhere_but_into_data(dataset, tmp_path):
    saved = nanogpt()
    saved["config"]["dataset"] = dataset.format(root=tmp_path) if isinstance(dataset, str) else None
    path = save_nanogpt(tmp_path, saved)
    (tmp_path / "elsewhere").mkdir()
    (tmp_path / "elsewhere" / "meta.pkl").write_bytes(checkpoints.meta())
    with pytest.raises(UserError, match=r"does not say what they are.*--vocab"):
        read(path)


@pytest.mark.parametrize("sizes", [{}, {"heads": 12, "width": 40, "layers": 1}, {"layers": 11}])
@pytest.mark.parametrize("scale", ["head", "width"])
@pytest.mark.slow
def test_the_lectures_gpt_gives_its_own_logits_under_either_scale(sizes, scale, tmp_path):
    weights = lecture_gpt(**sizes)
    model = read(save_lecture(tmp_path, weights), Hints(scale=scale))
    assert_same(model, lecture_logits(weights, IDS, colab=scale == "width"))
    assert model.decode(range(len(ALPHABET))) == ALPHABET


def test_a_bigram_is_its_table(tmp_path):
    table = torch.randn(len(ALPHABET), len(ALPHABET), generator=torch.Generator().manual_seed(0))
    assert_same(read(save_lecture(tmp_path, {"token_embedding_table.weight": table})), table[IDS])


def test_weights_are_found_in_a_training_loops_dict_or_in_safetensors(tmp_path):
    weights, hints = lecture_gpt(), Hints(scale="head")
    nested = save_lecture(tmp_path, {"epoch": 3, "model_state_dict": weights})
    safetensors.torch.save_file(weights, tmp_path / "mine.safetensors")
    for path in (nested, tmp_path / "mine.safetensors"):
        assert_same(read(path, hints), lecture_logits(weights, IDS))


@pytest.mark.parametrize(
    ("saved_as", "encoding", "alphabet"),
    [
        (b"b\r\na\r\n", "utf-8", "\nab"),
        ("\ufeffb\na".encode(), "utf-8", "\nab"),  # the mark came after training
        ("\ufeffb\na".encode(), "utf-8", "\nab\ufeff"),  # and before it
        ("e\u0301 東".encode(), "utf-8", " e\u0301東"),
        ("é€a".encode("cp1252"), "cp1252", "aé€"),
    ],
)
def test_the_text_gives_the_characters_that_the_script_saw(saved_as, encoding, alphabet, tmp_path):
    path = save_lecture(tmp_path, lecture_gpt(len(alphabet)))
    (tmp_path / "poems").write_bytes(saved_as)
    assert read(path, Hints(tmp_path / "poems", encoding)).tokenizer.characters == alphabet
