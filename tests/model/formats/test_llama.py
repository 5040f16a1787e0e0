"""Llama models compute here what they compute in `transformers`."""

import json

import pytest
import safetensors.torch
import tokenizers
import torch
from torch.testing import assert_close

from gptwalk.model.base.errors import UserError
from gptwalk.model.engine.engine import Engine
from gptwalk.model.engine.requests import Request
from gptwalk.model.formats import native
from gptwalk.model.library.opening import read
from gptwalk.model.parts.settings import Settings
from gptwalk.model.text.chat import Message
from tests.support.toys import plain_logits, save_llama

IDS = [299, 1, 41, 1, 5, 92, 65, 35]


def rewrite_config(folder, **changes):
    path = folder / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def assert_same_logits(folder, theirs):
    expected = theirs(torch.tensor([IDS])).logits[0]
    assert_close(plain_logits(read(folder), IDS), expected, atol=2e-5, rtol=0)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"num_key_value_heads": 6},
        {"num_key_value_heads": 1},
        {"head_dim": 10},
        {"tie_word_embeddings": True},
        {"rms_norm_eps": 0.1},
        {"rope_parameters": {"rope_type": "default", "rope_theta": 7.0}},
        {"saving": {"max_shard_size": "20KB"}},
    ],
    ids=str,
)
def test_logits_equal_theirs(settings, tmp_path):
    assert_same_logits(tmp_path, save_llama(tmp_path, **settings))


def test_weights_stored_as_bfloat16_run_as_float32(tmp_path):
    theirs = save_llama(tmp_path)
    narrow = {name: value.bfloat16() for name, value in theirs.state_dict().items()}
    safetensors.torch.save_file(narrow, tmp_path / "model.safetensors")
    theirs.load_state_dict(narrow)
    assert_same_logits(tmp_path, theirs)


def test_an_older_config_gives_theta_by_itself(tmp_path):
    theirs = save_llama(tmp_path, rope_parameters={"rope_type": "default", "rope_theta": 7.0})
    rewrite_config(tmp_path, rope_parameters=None, rope_scaling=None, rope_theta=7)
    assert_same_logits(tmp_path, theirs)


@pytest.mark.parametrize(
    ("setting", "value", "cause"),
    [
        ("model_type", "mistral", "model_type='mistral'"),
        ("hidden_act", "gelu", "hidden_act='gelu'"),
        ("attention_bias", True, "attention_bias=True"),
        ("mlp_bias", True, "mlp_bias=True"),
        ("rope_interleaved", True, "rope_interleaved=True"),
        ("partial_rotary_factor", 0.5, "partial_rotary_factor=0.5"),
        ("rope_scaling", {"type": "linear", "factor": 2}, "rope_scaling.type='linear'"),
        ("rope_parameters", {"rope_type": "llama3"}, "rope_parameters.rope_type='llama3'"),
        ("num_key_value_heads", 4, "6 heads cannot share 4"),
        ("num_key_value_heads", 3, "k_proj.* has shape"),
        ("max_position_embeddings", 10**10, "context"),
    ],
)
def test_what_would_run_wrongly_is_refused_by_name(setting, value, cause, tmp_path):
    save_llama(tmp_path)
    rewrite_config(tmp_path, **{setting: value})
    with pytest.raises(UserError, match=cause):
        read(tmp_path)


def test_our_format_keeps_the_template_and_every_end_token_ends_the_text(tmp_path):
    save_llama(tmp_path / "theirs")
    (tmp_path / "theirs" / "chat_template.jinja").write_text("{{ messages[0].content }}:")
    (tmp_path / "theirs" / "generation_config.json").write_text('{"eos_token_id": [0, 70]}')
    native.write(read(tmp_path / "theirs"), tmp_path / "ours")
    model = native.read(tmp_path / "ours")
    assert model.chat_prompt([Message("user", "hi")]).text == "hi:"
    requests = [Request("a", 3, Settings(0), logit_bias={token: 100}) for token in (0, 70, 71)]
    assert [each.finish for each in Engine(model).complete(*requests)] == ["stop", "stop", "length"]


def test_a_sentencepiece_vocabulary_falls_back_on_bytes_and_opens_with_its_start(tmp_path):
    words = ["<unk>", "<s>", "</s>", *(f"<0x{byte:02X}>" for byte in range(256)), "▁", "a", "▁a"]
    save_llama(tmp_path, vocab_size=len(words), bos_token_id=1, eos_token_id=2)
    ids = {word: index for index, word in enumerate(words)}
    theirs = tokenizers.Tokenizer(tokenizers.models.BPE(ids, [("▁", "a")], byte_fallback=True))
    theirs.pre_tokenizer = tokenizers.pre_tokenizers.Metaspace(prepend_scheme="first")
    theirs.add_special_tokens(words[:3])
    theirs.post_processor = tokenizers.processors.TemplateProcessing(
        "<s> $A", special_tokens=[("<s>", 1)]
    )
    theirs.save(str(tmp_path / "tokenizer.json"))
    model, expected = read(tmp_path), theirs.encode("a é\n").ids
    assert model.encode("a é\n") == expected
    assert model.decode(expected) == "<s> a é\n"
    assert model.encode("<s> a é\n") == expected
