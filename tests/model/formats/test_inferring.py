"""What a checkpoint leaves unsaid is measured, on models that were really trained in each way."""

import pickle

import pytest
import sentencepiece
import tokenizers
import torch
from torch.testing import assert_close

from gptwalk.model.base.errors import UserError
from gptwalk.model.formats.hints import Hints
from gptwalk.model.library.opening import read
from tests.support import checkpoints, followers
from tests.support.followers import ALPHABET, ENGLISH, trained
from tests.support.toys import plain_logits

IDS = [3, 1, 4, 1, 5, 9, 2, 6, 5, 3, 5, 8]


def save(folder, value, text=ENGLISH):
    torch.save(value, folder / "model.pt")
    if text:
        (folder / "input.txt").write_text(text, encoding="utf-8")
    return folder / "model.pt"


def assert_same(ours, theirs):
    expected = theirs(torch.tensor([IDS]))[0, :, : ours.tokenizer.size]
    assert_close(plain_logits(ours, IDS), expected, atol=1e-4, rtol=0)


@pytest.mark.parametrize(
    ("choices", "told"),
    [
        ({}, "The activation is ReLU"),
        ({"norm": "after", "order": "kqv"}, "Each norm comes after a residual add"),
        ({"activation": "gelu", "scale": "width", "order": "vqk"}, "square root of the width"),
        ({"layout": "three", "heads": 2, "order": "kvq"}, "keys and values are c, a, b"),
        ({"layout": "fused", "heads": 8, "activation": "silu"}, "A block has 8 heads"),
    ],
    ids=str,
)
@pytest.mark.slow
def test_a_followers_own_gpt_is_found_by_its_shapes_and_its_loss(choices, told, tmp_path):
    theirs = trained(**choices)
    ours = read(save(tmp_path, theirs.state_dict()))
    assert_same(ours, theirs)
    assert told in " ".join(ours.notes)


def test_without_its_text_a_model_of_english_is_measured_on_a_sample(tmp_path):
    theirs = trained(steps=40, norm="after", order="kqv")
    ours = read(save(tmp_path, {"net": theirs.state_dict(), "chars": list(ALPHABET)}, None))
    assert_same(ours, theirs)
    assert "on a sample of English" in ours.notes[1]


@pytest.mark.parametrize("letters", [ALPHABET, [chr(0x3B1 + n) for n in range(len(ALPHABET))]])
@pytest.mark.slow
def test_where_english_cannot_tell_the_user_is_asked_and_can_say(letters, tmp_path):
    """The first has learned its short text by heart, and the second has no Latin letters."""
    theirs = trained(norm="after", order="kqv")
    path = save(tmp_path, {"model": theirs.state_dict(), "itos": dict(enumerate(letters))}, None)
    with pytest.raises(UserError, match=r"Give that text.*--scale, --norm, --activation"):
        read(path)
    assert_same(read(path, Hints(scale="head", norm="after", activation="relu")), theirs)


@pytest.mark.slow
def test_a_text_with_as_many_characters_but_others_is_caught_by_its_loss(tmp_path):
    path = save(tmp_path, trained().state_dict(), ENGLISH.replace("e", "é"))
    with pytest.raises(UserError, match=r"has a loss of .* not the text or the vocabulary"):
        read(path)


@pytest.mark.parametrize("dump", [pickle.dump, torch.save])
def test_a_whole_pickled_module_is_read_without_its_classes(dump, tmp_path, monkeypatch):
    theirs = trained(norm="after", order="kqv")
    with (tmp_path / "model.pkl").open("wb") as file:
        dump(theirs, file)
    (tmp_path / "input.txt").write_text(ENGLISH, encoding="utf-8")
    monkeypatch.delattr(followers, "Follower")
    assert_same(read(tmp_path), theirs)


def test_an_activation_that_no_listing_has_is_named(tmp_path):
    with pytest.raises(UserError, match="uses Mish as its activation"):
        read(save(tmp_path, trained(steps=0, activation="mish")))


def test_nanochats_real_differences_are_named(tmp_path):
    shapes = {"attn.c_q": 8, "attn.c_k": 8, "attn.c_v": 8, "attn.c_proj": 8, "mlp.c_fc": 32}
    weights = {f"transformer.h.0.{name}.weight": torch.ones(n, 8) for name, n in shapes.items()}
    weights |= {name: torch.rand(64, 8) for name in ("transformer.wte.weight", "lm_head.weight")}
    with pytest.raises(UserError, match=r"no table of positions.*no learned norms") as refused:
        read(save(tmp_path, weights, None))
    assert "again" not in str(refused.value)


@pytest.mark.parametrize("kind", ["meta.pkl", "tokenizer.json"])
@pytest.mark.slow
def test_a_table_of_50304_rows_has_its_owners_vocabulary_and_not_gpt2s(kind, tmp_path):
    if kind == "meta.pkl":
        (tmp_path / kind).write_bytes(checkpoints.meta(ALPHABET))
        encode, size = lambda text: [*map(ALPHABET.index, text)], len(ALPHABET)
    else:
        own = tokenizers.ByteLevelBPETokenizer()
        own.train_from_iterator([ENGLISH], vocab_size=270)
        own.save(str(tmp_path / kind))
        encode, size = lambda text: own.encode(text).ids, 270
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        theirs = followers.Follower(followers.Choices(rows=size, order="kqv"))
        weights = followers.train(theirs, encode(ENGLISH), 70).state_dict()
    for name, never_seen in {"letters.weight": 0, "guess.weight": 0, "guess.bias": -20}.items():
        padding = torch.full((50304 - size, *weights[name].shape[1:]), never_seen)
        weights[name] = torch.cat([weights[name], padding])
    path = save(tmp_path, weights)
    assert read(path).encode("the name") == encode("the name")
    assert_same(read(path), theirs)
    (tmp_path / kind).unlink()
    (tmp_path / "input.txt").unlink()
    with pytest.raises(UserError, match=r"of GPT-2.*may not be its vocabulary"):
        read(path)


def test_llama2c_gives_the_ids_of_sentencepiece_and_the_logits_of_transformers(tmp_path):
    from transformers import LlamaConfig, LlamaForCausalLM

    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(ENGLISH.split("\n")), model_prefix=tmp_path / "tokenizer",
        vocab_size=320, model_type="bpe", byte_fallback=True, normalization_rule_name="identity",
        minloglevel=2,
    )  # fmt: skip
    sizes = {"hidden_size": 24, "intermediate_size": 40, "num_hidden_layers": 1, "vocab_size": 320}
    heads = {"num_attention_heads": 4, "num_key_value_heads": 2, "initializer_range": 0.3}
    theirs = LlamaForCausalLM(LlamaConfig(**sizes, **heads, rms_norm_eps=1e-5)).eval()
    weights = {}
    for name, value in theirs.state_dict().items():
        if name.endswith(("q_proj.weight", "k_proj.weight")):  # pairs become neighbours
            value = value.view(-1, 2, 3, 24).transpose(1, 2).reshape(-1, 24)
        for old, new in _META.items():
            name = name.replace(old, new)
        weights[name] = value
    arguments = {"dim": 24, "n_layers": 1, "n_heads": 4, "n_kv_heads": 2, "max_seq_len": 32}
    ours = read(save(tmp_path, {"model": weights, "model_args": arguments}, None))
    assert_same(ours, lambda ids: theirs(ids).logits)
    pieces = sentencepiece.SentencePieceProcessor(str(tmp_path / "tokenizer.model"))
    for text in ("the name of a block", "  two  spaces ", "é🙂\nnext"):
        assert ours.encode(text) == pieces.encode(text, add_bos=True)


_META = {
    "model.": "_orig_mod.", "embed_tokens": "tok_embeddings", "lm_head": "output",
    "input_layernorm": "attention_norm", "post_attention_layernorm": "ffn_norm",
    "mlp.gate_proj": "feed_forward.w1", "mlp.down_proj": "feed_forward.w2",
    "mlp.up_proj": "feed_forward.w3", "self_attn.": "attention.w", "_proj": "",
}  # fmt: skip
