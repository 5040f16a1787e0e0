import json
import subprocess
import sys

import pytest
import safetensors.torch
import tokenizers
import torch
from torch.testing import assert_close

from gptwalk.model.base.errors import UserError
from gptwalk.model.formats import native
from gptwalk.model.library.opening import read
from tests.support.toys import letters, plain_logits, save_as_hugging_face, save_llama

IDS = [299, 1, 41, 1, 5, 92, 65, 35]


def assert_same_logits(folder, theirs):
    expected = theirs(torch.tensor([IDS])).logits[0]
    assert_close(plain_logits(read(folder), IDS), expected, atol=5e-5, rtol=0)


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
        ("vocab_size", 50257, "300 tokens, but its table has 50,257"),
        ("vocab_size", 299, "300 tokens, but its table has 299"),
        ("n_head", 5, "has shape"),
    ],
)
def test_what_would_run_wrongly_is_refused_by_name(setting, value, cause, tmp_path):
    save_as_hugging_face(tmp_path)
    path = tmp_path / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {setting: value}))
    with pytest.raises(UserError, match=cause):
        read(tmp_path)


@pytest.mark.parametrize("name", ["config.json", "tokenizer.json", "model.safetensors"])
def test_a_damaged_file_is_a_bad_checkpoint(name, tmp_path):
    save_as_hugging_face(tmp_path)
    (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:100])
    with pytest.raises(UserError, match=name.partition(".")[0]) as refused:
        read(tmp_path)
    assert refused.value.code == "bad_checkpoint"


@pytest.mark.slow
def test_loading_needs_neither_transformers_nor_the_server(tmp_path):
    save_as_hugging_face(tmp_path)
    script = (
        "import sys; from gptwalk.model.loading import load; load(sys.argv[1], 'cpu');"
        "print(*sys.modules)"
    )
    imported = subprocess.check_output([sys.executable, "-c", script, tmp_path], text=True).split()
    assert "gptwalk.model.gpt" in imported
    assert not {"transformers", "sympy", "gptwalk.server", "fastapi"} & set(imported)


def save_pickled_shards(folder, theirs):
    """As `transformers` did before safetensors."""
    (folder / "model.safetensors").unlink()
    weights, places = theirs.state_dict(), {}
    for number, names in enumerate([list(weights)[:5], list(weights)[5:]], start=1):
        file = f"pytorch_model-0000{number}-of-00002.bin"
        torch.save({name: weights[name] for name in names}, folder / file)
        places |= dict.fromkeys(names, file)
    (folder / "pytorch_model.bin.index.json").write_text(json.dumps({"weight_map": places}))


def test_shards_are_read_from_the_folder_or_from_any_one_of_them(tmp_path):
    theirs = save_as_hugging_face(tmp_path, saving={"max_shard_size": "20KB"})
    *_, last = shards = sorted(tmp_path.glob("*.safetensors"))
    assert len(shards) > 2
    assert_same_logits(tmp_path, theirs)
    assert_same_logits(last, theirs)
    last.unlink()
    with pytest.raises(UserError, match=f"{last.name}.*missing"):
        read(tmp_path)


def test_pickled_weights_are_read_sharded_or_in_the_oldest_form(tmp_path):
    theirs = save_as_hugging_face(tmp_path)
    save_pickled_shards(tmp_path, theirs)
    assert_same_logits(tmp_path, theirs)
    for path in tmp_path.glob("pytorch_model*"):
        path.unlink()
    old = {"_use_new_zipfile_serialization": False}
    torch.save(theirs.state_dict(), tmp_path / "pytorch_model.bin", **old)
    (tmp_path / "training_args.bin").write_bytes(b"never opened")
    assert_same_logits(tmp_path, theirs)


def test_an_index_cannot_name_a_file_elsewhere(tmp_path):
    save_as_hugging_face(tmp_path / "model")
    (tmp_path / "model" / "model.safetensors").rename(tmp_path / "other.safetensors")
    index = {"weight_map": {"wte.weight": "../other.safetensors"}}
    (tmp_path / "model" / "model.safetensors.index.json").write_text(json.dumps(index))
    with pytest.raises(UserError, match="weight_map"):
        read(tmp_path / "model")


def test_vocab_and_merges_with_added_tokens_stand_in_for_tokenizer_json(tmp_path):
    save_as_hugging_face(tmp_path, vocab_size=302)
    theirs = tokenizers.Tokenizer.from_file(str(tmp_path / "tokenizer.json"))
    theirs.add_special_tokens(["<pad>", "<user>"])
    theirs.model.save(str(tmp_path))
    (tmp_path / "tokenizer.json").unlink()
    (tmp_path / "added_tokens.json").write_text('{"<user>": 301, "<pad>": 300}')
    text, model = f"<user>{letters(99)}<|endoftext|><pad>", read(tmp_path)
    assert model.encode(text) == theirs.encode(text).ids
    assert model.decode(model.encode(text)) == text
    (tmp_path / "merges.txt").write_text("")
    with pytest.raises(UserError, match="lists no merges"):
        read(tmp_path)


@pytest.mark.slow
def test_a_fine_tune_saved_without_a_tokenizer_gets_gpt2s(tmp_path):
    save_as_hugging_face(tmp_path, vocab_size=50257, n_embd=6)
    (tmp_path / "tokenizer.json").unlink()
    assert read(tmp_path).encode("🙂") == [8582, 25081]


@pytest.mark.parametrize("tied", [True, False])
def test_rows_that_pad_the_table_get_no_logits(tied, tmp_path):
    theirs = save_as_hugging_face(tmp_path, vocab_size=320, tie_word_embeddings=tied)
    expected = theirs(torch.tensor([IDS])).logits[0, :, :300]
    assert_close(plain_logits(read(tmp_path), IDS), expected, atol=2e-5, rtol=0)


def test_gpt2s_ids_left_in_a_smaller_models_config_are_passed_over(tmp_path):
    save_as_hugging_face(tmp_path, bos_token_id=50256, eos_token_id=50256)
    tokenizer = read(tmp_path).tokenizer
    assert (tokenizer.start_id, tokenizer.end_id) == (0, None)


def test_a_head_of_its_own_is_kept_though_the_config_says_tied(tmp_path):
    theirs = save_as_hugging_face(tmp_path, tie_word_embeddings=False)
    path = tmp_path / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"tie_word_embeddings": True}))
    assert_same_logits(tmp_path, theirs)
    assert "Both are kept" in read(tmp_path).notes[0]


@pytest.mark.slow
def test_added_tokens_keep_their_rows_when_the_tokenizer_was_not_saved(tmp_path):
    theirs = save_as_hugging_face(tmp_path, vocab_size=50260, n_embd=6)
    (tmp_path / "tokenizer.json").unlink()
    assert_same_logits(tmp_path, theirs)
    assert read(tmp_path).encode("<|50259|>") == [50259]


def test_tokens_that_were_added_without_rows_are_named(tmp_path):
    save_as_hugging_face(tmp_path)
    theirs = tokenizers.Tokenizer.from_file(str(tmp_path / "tokenizer.json"))
    theirs.add_special_tokens(["<pad>", "<user>"])
    theirs.save(str(tmp_path / "tokenizer.json"))
    with pytest.raises(UserError, match=r"<pad>, <user> were added.*resize_token_embeddings"):
        read(tmp_path)


@pytest.mark.parametrize("save", [save_as_hugging_face, save_llama])
def test_weights_outlive_a_copy_over_their_file(save, tmp_path):
    theirs = save(tmp_path / "theirs")
    native.write(read(tmp_path / "theirs"), tmp_path / "ours")
    models = [read(folder) for folder in tmp_path.iterdir()]
    for path in tmp_path.glob("*/*.safetensors"):
        path.write_bytes(bytes(path.stat().st_size))
    for model in models:
        assert_close(
            plain_logits(model, IDS), theirs(torch.tensor([IDS])).logits[0], atol=5e-5, rtol=0
        )


@pytest.mark.filterwarnings("ignore:fan_in_fan_out")
@pytest.mark.parametrize(
    ("save", "settings"),
    [
        (save_as_hugging_face, {"target_modules": ["c_attn", "c_proj"]}),
        (save_as_hugging_face, {"use_rslora": True, "bias": "all"}),
        (save_llama, {"target_modules": ["q_proj", "v_proj"], "modules_to_save": ["lm_head"]}),
    ],
)
def test_an_adapter_gives_the_logits_that_peft_gives(save, settings, tmp_path):
    import peft

    base = save(tmp_path / "base")
    base.name_or_path = "../base"
    config = peft.LoraConfig(r=2, lora_alpha=5, init_lora_weights=False, **settings)
    theirs = peft.get_peft_model(base, config).eval()
    for weight in theirs.parameters():
        weight.data += 0.1 * weight.requires_grad
    theirs.save_pretrained(tmp_path / "adapter", save_embedding_layers=False)
    assert_same_logits(tmp_path / "adapter", theirs)
    (tmp_path / "base").rename(tmp_path / "moved")
    with pytest.raises(UserError, match=r"LoRA adapter.*'../base' is not here.*merge_and_unload"):
        read(tmp_path / "adapter")
