import json
import subprocess
import sys

import pytest
import safetensors.torch
import torch
from torch.testing import assert_close

from gptwalk.model.errors import UserError
from gptwalk.model.formats import huggingface
from tests.support.toys import plain_logits, save_as_hugging_face

IDS = [299, 1, 41, 1, 5, 92, 65, 35]


def assert_same_logits(folder, theirs):
    expected = theirs(torch.tensor([IDS])).logits[0]
    assert_close(plain_logits(huggingface.read(folder), IDS), expected, atol=2e-5, rtol=0)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"activation_function": "gelu"},
        {"activation_function": "gelu_pytorch_tanh"},
        {"activation_function": "relu"},
        {"n_inner": 17},
        {"layer_norm_epsilon": 0.1},
        {"tie_word_embeddings": False},
        {"scale_attn_weights": False},
        {"scale_attn_by_inverse_layer_idx": True},
    ],
    ids=str,
)
def test_logits_equal_those_of_transformers(settings, tmp_path):
    assert_same_logits(tmp_path, save_as_hugging_face(tmp_path, **settings))


def test_older_files_have_no_prefix_and_store_the_mask(tmp_path):
    theirs = save_as_hugging_face(tmp_path)
    weights = {name: value.clone() for name, value in theirs.transformer.state_dict().items()}
    weights |= {"h.0.attn.bias": torch.ones(1, 1, 32, 32), "h.1.attn.masked_bias": torch.ones(())}
    safetensors.torch.save_file(weights, tmp_path / "model.safetensors")
    assert_same_logits(tmp_path, theirs)


@pytest.mark.parametrize(
    ("setting", "value", "cause"),
    [
        ("model_type", "bert", "model_type='bert'"),
        ("activation_function", "silu", "activation_function='silu'"),
        ("architectures", ["GPT2ForSequenceClassification"], "GPT2ForSequenceClassification"),
        ("quantization_config", {"bits": 4}, "quantization_config={'bits': 4}"),
        ("add_cross_attention", True, "add_cross_attention=True"),
        ("vocab_size", 50257, "300 tokens, but the network has 50257"),
        ("vocab_size", 299, "300 tokens, but the network has 299"),
        ("n_head", 5, "has shape"),
    ],
)
def test_what_would_run_wrongly_is_refused_by_name(setting, value, cause, tmp_path):
    save_as_hugging_face(tmp_path)
    path = tmp_path / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {setting: value}))
    with pytest.raises(UserError, match=cause):
        huggingface.read(tmp_path)


@pytest.mark.parametrize("name", ["config.json", "tokenizer.json", "model.safetensors"])
def test_a_damaged_file_is_a_bad_checkpoint(name, tmp_path):
    save_as_hugging_face(tmp_path)
    (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:100])
    with pytest.raises(UserError, match=name.partition(".")[0]) as refused:
        huggingface.read(tmp_path)
    assert refused.value.code == "bad_checkpoint"


def test_loading_needs_neither_transformers_nor_the_server(tmp_path):
    save_as_hugging_face(tmp_path)
    script = (
        "import sys; from gptwalk.model.loading import load; load(sys.argv[1], 'cpu');"
        "print(*sys.modules)"
    )
    imported = subprocess.check_output([sys.executable, "-c", script, tmp_path], text=True).split()
    assert "gptwalk.model.gpt" in imported
    assert not {"transformers", "gptwalk.server", "fastapi"} & set(imported)
