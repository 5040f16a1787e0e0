"""Models of `transformers`, walked through their own code, against their own results."""

import json

import pytest
import torch
from torch.testing import assert_close
from transformers import AutoModelForCausalLM

from gptwalk import lab
from gptwalk.model.analysis.overview import overview
from gptwalk.model.engine.engine import Engine
from gptwalk.model.engine.requests import Request
from gptwalk.model.loading import load
from gptwalk.model.parts.settings import Settings
from tests.support.families import FAMILIES, saved

pytestmark = pytest.mark.slow
IDS = [5, 8, 2, 40, 7, 7, 9, 31, 66, 3, 1, 250, 12]


@pytest.mark.parametrize("family", FAMILIES)
def test_attention_and_logits_are_the_models_own(family, tmp_path, device):
    theirs = saved(family, tmp_path).to(device)
    model = lab.load(tmp_path, device)
    for ids in (IDS, IDS[:1]):
        expected = theirs(torch.tensor([ids], device=device), output_attentions=True)
        trace = model.trace(ids)
        assert_close(trace.tensor("logits"), expected.logits[0].cpu(), atol=1e-4, rtol=0)
        for layer, weights in enumerate(expected.attentions):
            ours = torch.stack([trace.tensor("attn.weights", layer, head) for head in range(4)])
            assert_close(ours, weights[0].cpu(), atol=1e-4, rtol=0)
        assert len(overview(trace._trace.forward, 0)) == 2
        assert trace.lens(3)[-1].logit == pytest.approx(float(expected.logits[0, -1, 3]), abs=1e-3)
    assert model.check() == []


@pytest.mark.parametrize("family", ["qwen3", "gemma3_text", "mixtral", "bloom"])
def test_the_engine_writes_what_generate_writes(family, tmp_path, device):
    theirs, engine = saved(family, tmp_path), Engine(load(str(tmp_path), device))
    prompts = [IDS, IDS[:4], IDS[:4]]
    chunks = engine.complete(*(Request(ids, 12, Settings(0), ignore_eos=True) for ids in prompts))
    for ids, chunk in zip(prompts, chunks, strict=True):
        expected = theirs.generate(torch.tensor([ids]), max_new_tokens=12, eos_token_id=None)
        assert [token.id for token in chunk.tokens] == expected[0, len(ids) :].tolist()


def test_a_real_model_from_the_hub():
    name = "EleutherAI/pythia-70m"
    trace = lab.load(name, "cpu").trace("The Eiffel Tower stands in the city of")
    theirs = AutoModelForCausalLM.from_pretrained(
        name, attn_implementation="eager", dtype="float32"
    )
    expected = theirs(torch.tensor([trace.ids]), output_attentions=True)
    assert torch.equal(trace.tensor("logits"), expected.logits[0])
    assert torch.equal(trace.tensor("attn.weights", 4, 3), expected.attentions[4][0, 3])
    parts = trace.attribution(" Paris")
    assert sum(p.value for p in parts.parts) + parts.biases == pytest.approx(parts.whole, rel=1e-3)


def test_a_repositorys_own_code_never_runs(tmp_path):
    saved("qwen3", tmp_path)
    (tmp_path / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    config = json.loads((tmp_path / "config.json").read_text())
    config["auto_map"] = {"AutoConfig": "own.Config", "AutoModelForCausalLM": "own.Model"}
    (tmp_path / "config.json").write_text(json.dumps(config))
    assert "attn.weights" in lab.load(tmp_path, "cpu").steps
    (tmp_path / "config.json").write_text(json.dumps(config | {"model_type": "own"}))
    with pytest.raises(lab.UserError, match="never runs a repository's own code"):
        lab.load(tmp_path, "cpu")
    assert not (tmp_path / "ran").exists()


def test_weights_that_are_missing_are_not_made_up(tmp_path):
    saved("qwen3", tmp_path)
    config = json.loads((tmp_path / "config.json").read_text())
    del config["layer_types"]
    (tmp_path / "config.json").write_text(json.dumps(config | {"num_hidden_layers": 3}))
    with pytest.raises(lab.UserError, match=r"lack 'model\.layers\.2"):
        lab.load(tmp_path, "cpu")
