"""Routers, gates, shared keys and windows, found by role and held against `transformers`."""

import pytest
import torch
from torch import nn
from torch.testing import assert_close
from transformers import MixtralConfig, MixtralForCausalLM

from gptwalk import lab
from gptwalk.model.formats import native
from gptwalk.model.library import catalog
from gptwalk.model.loading import load
from tests.support.families import saved
from tests.support.students import copied, variables_of
from tests.support.surgery import hooked

KING = "Good morrow, my lord, and welcome to the court of the king"
IDS = [5, 8, 2, 40, 7, 7, 9, 31, 66, 3, 1, 250, 12]


def as_mixtral(name):
    """The one MLP of block 0 is copied into every expert, whose shares add up to 1."""
    config = native.read_manifest(catalog.BUNDLED / name).config
    ours, wide = load(name, "cpu").network.module, config.mlp_width
    sizes = {
        "vocab_size": config.vocab_size,
        "hidden_size": config.width,
        "intermediate_size": wide,
        "num_hidden_layers": config.layers,
        "num_attention_heads": config.heads,
        "num_key_value_heads": config.kv_heads,
        "num_local_experts": config.experts,
        "num_experts_per_tok": config.active_experts,
        "sliding_window": config.window,
        "rms_norm_eps": config.norm_eps,
        "rope_parameters": {"rope_type": "default", "rope_theta": config.rotary_base},
    }
    theirs = MixtralForCausalLM(MixtralConfig(**sizes, attn_implementation="eager"))
    theirs.eval().requires_grad_(False)
    theirs.model.embed_tokens.weight.copy_(ours.token_table.weight)
    theirs.lm_head.weight.copy_(ours.unembed.weight)
    theirs.model.norm.weight.copy_(ours.final_norm.weight)
    for own, block in zip(ours.blocks, theirs.model.layers, strict=True):
        block.input_layernorm.weight.copy_(own.attn_norm.weight)
        block.post_attention_layernorm.weight.copy_(own.mlp_norm.weight)
        for letter, part in zip("qkvo", ("q", "k", "v", "out"), strict=True):
            weight = own.attention.get_submodule(part).weight
            block.self_attn.get_submodule(f"{letter}_proj").weight.copy_(weight)
        if hasattr(own.mlp, "router"):
            block.mlp.gate.weight.copy_(own.mlp.router.weight)
        first, second = block.mlp.experts.gate_up_proj.zero_(), block.mlp.experts.down_proj.zero_()
        for n, expert in enumerate(getattr(own.mlp, "experts", [own.mlp] * config.experts)):
            size = len(expert.gate.weight)
            first[n, :size], first[n, wide : wide + size] = expert.gate.weight, expert.up.weight
            second[n, :, :size] = expert.down.weight
    return theirs


@pytest.mark.parametrize("name", ["shakespeare-moe", "shakespeare-moe-chat"])
def test_the_bundled_mixture_is_a_mixtral(name, device):
    trace = lab.load(name, device).trace(KING)
    ids = torch.tensor([trace.ids])
    theirs = as_mixtral(name)(ids, output_attentions=True, output_router_logits=True)
    assert_close(trace.tensor("logits"), theirs.logits[0], atol=1e-3, rtol=0)
    assert_close(trace.tensor("attn.weights", 2, 4), theirs.attentions[2][0, 4], atol=1e-4, rtol=0)
    assert_close(trace.tensor("mlp.router", 2), theirs.router_logits[2], atol=1e-4, rtol=0)
    best = theirs.router_logits[2].topk(2)
    assert trace.tensor("mlp.chosen", 2).tolist() == best.indices.tolist()
    assert_close(trace.tensor("mlp.shares", 2), best.values.softmax(1), atol=1e-4, rtol=0)


def test_it_has_learned_and_every_expert_has_work():
    model = lab.load("shakespeare-moe", "cpu")
    trace = model.trace(f"{KING}.\n\nQUEEN:\nI thank you, sir; and what says he to this?\n" * 2)
    assert trace.loss < 5 < torch.tensor(2048).log()
    for layer in (1, 2, 3):
        assert trace.tensor("mlp.chosen", layer).unique().tolist() == [*range(6)]
    assert model.check() == []


@pytest.mark.slow
@pytest.mark.parametrize(("family", "router"), [("mixtral", "gate"), ("gpt_oss", "router")])
def test_a_router_of_transformers_is_found_and_can_be_overruled(family, router, tmp_path):
    theirs, seen = saved(family, tmp_path), []
    module, model = theirs.model.layers[1].mlp.get_submodule(router), lab.load(tmp_path, "cpu")
    with hooked(module, after=lambda _, out: seen.extend(out)):
        theirs(torch.tensor([IDS]))
    trace = model.trace(IDS)
    assert_close(trace.tensor("mlp.shares", 1), seen[1])
    assert trace.tensor("mlp.chosen", 1).tolist() == seen[2].tolist()

    other = min({0, 1, 2, 3} - set(seen[2][5].tolist()))
    seen[2][5, 0] = other
    with hooked(module, after=lambda *_: tuple(seen)):
        expected = theirs(torch.tensor([IDS])).logits[0]
    edit = lab.Edit("set", "mlp.chosen", 1, row=5, col=0, value=other)
    assert_close(model.trace(IDS, [edit]).tensor("logits"), expected, atol=1e-4, rtol=0)


@pytest.mark.slow
def test_gates_are_found_in_a_matrix_that_also_makes_the_neurons(tmp_path):
    theirs, seen = saved("phi3", tmp_path), []
    with hooked(theirs.model.layers[1].mlp.gate_up_proj, after=lambda _, out: seen.append(out[0])):
        theirs(torch.tensor([IDS]))
    trace = lab.load(tmp_path, "cpu").trace(IDS)
    gates, neurons = seen[0].chunk(2, 1)
    assert trace._trace.program.steps["mlp.hidden"].step.kind == "multiply"
    assert_close(trace.tensor("mlp.open", 1), nn.functional.silu(gates))
    assert_close(trace.tensor("mlp.up", 1), neurons)


class Scattered(nn.Module):
    """As tutorials write it: every expert runs, and most get a share of 0."""

    def __init__(self, width):
        super().__init__()
        self.pick = nn.Linear(width, 5)
        self.all = nn.ModuleList(nn.Linear(width, width) for _ in range(5))

    def forward(self, x):
        scores = self.pick(x)
        best, which = scores.topk(2, dim=-1)
        self.shares = torch.full_like(scores, -torch.inf).scatter(-1, which, best).softmax(-1)
        return sum(self.shares[..., n, None] * each(x) for n, each in enumerate(self.all))


def test_a_students_router_has_a_share_for_every_expert(tmp_path):
    module = variables_of(copied(tmp_path))["model"].eval()
    for block in module.blocks:
        block.mlp = Scattered(module.what.embedding_dim)
    trace = lab.wrap(module).trace([3, 1, 4, 1, 5])
    module(torch.tensor([trace.ids]))
    assert_close(trace.tensor("mlp.shares", 1), module.blocks[1].mlp.shares[0].detach())


def test_an_expert_that_gets_no_token_has_no_steps():
    forward = lab.load("shakespeare-moe", "cpu").trace("To")._trace.forward
    inside = [point for point in forward.points if point.layer == 2]
    assert all(forward.value(point).numel() for point in inside)
    assert sum("silu" in point.step for point in inside) == 2
