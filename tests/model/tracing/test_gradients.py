"""The backward pass, against autograd on code that knows nothing of gptwalk."""

from copy import deepcopy

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch import nn

from gptwalk import lab
from gptwalk.model.analysis.chain import explain_gradient
from gptwalk.model.analysis.overview import backflow
from gptwalk.model.base.errors import UserError
from gptwalk.model.engine.linears import accelerated
from gptwalk.model.loading import load
from gptwalk.model.tracing import gradients
from gptwalk.model.tracing.edits import Edit
from gptwalk.model.tracing.tracer import Tracer
from tests.support import families
from tests.support.students import FOLDER, STYLES, variables_of
from tests.support.toys import TOYS, letters, toy_model

STORE = "When Mary and John went to the store, John gave a drink to"
IDS = [3, 1, 4, 1, 5, 9, 2, 6, 5, 3]


def autograd_on(reference, ids, modules):
    """By name, the gradient of `transformers`' own loss at each module's output."""
    outputs, hooks = {}, []
    for name, (module, part) in modules.items():

        def keep(_, inputs, output, name=name, part=part):
            outputs[name] = inputs[0] if part == "in" else output if part is None else output[part]

        hooks.append(module.register_forward_hook(keep))
    ids = torch.tensor([ids])
    embedded = reference.get_input_embeddings()(ids).requires_grad_()
    reply = reference(inputs_embeds=embedded, labels=ids)
    for each in hooks:
        each.remove()
    outputs |= {"embed.token": embedded, "logits": reply.logits}
    found = torch.autograd.grad(reply.loss, [*outputs.values()])
    return {name: each[0] for name, each in zip(outputs, found, strict=True)}


def close(ours, theirs):
    return (ours.cpu() - theirs).abs().max() <= 1e-3 * theirs.abs().max()


@pytest.mark.parametrize(("layer", "whole_below"), [(0, 2**30), (9, 2**30), (11, 0), (4, 0)])
def test_gpt2s_gradients_are_those_of_transformers(gpt2, reference_gpt2, layer, whole_below):
    block = reference_gpt2.transformer.h[layer]
    modules = {
        "attn.norm": (block.ln_1, None),
        "attn.qkv": (block.attn.c_attn, None),
        "attn.weights": (block.attn, 1),
        "attn.mix": (block.attn.c_proj, "in"),
        "attn.out": (block.attn.c_proj, None),
        "attn.residual": (block.ln_2, "in"),
        "mlp.up": (block.mlp.c_fc, None),
        "mlp.hidden": (block.mlp.act, None),
        "mlp.out": (block.mlp, None),
        "final.norm": (reference_gpt2.transformer.ln_f, None),
    }
    trace = Tracer(accelerated(deepcopy(gpt2)), whole_below=whole_below).trace(STORE)
    for step, theirs in autograd_on(reference_gpt2, trace.ids, modules).items():
        head = 9 if step == "attn.weights" else None
        ours = trace.tensor(step, layer, head, gradient=True)
        assert close(ours, theirs if head is None else theirs[head]), step


def test_a_long_prompt_is_scored_in_parts(gpt2, reference_gpt2):
    trace = Tracer(gpt2).trace(STORE * 10)
    theirs = autograd_on(reference_gpt2, trace.ids, {})
    assert all(close(trace.tensor(step, gradient=True), each) for step, each in theirs.items())


@pytest.mark.slow
@pytest.mark.parametrize("family", ["qwen3", "mixtral", "gemma2", "phi3"])
def test_recorded_families_match_too(family, tmp_path, device):
    reference = families.saved(family, tmp_path)
    block = reference.model.layers[1]
    modules = {"attn.mix": (block.self_attn.o_proj, "in"), "attn.weights": (block.self_attn, 1)}
    trace = Tracer(load(str(tmp_path), device)).trace(IDS)
    theirs = autograd_on(reference, IDS, modules)
    assert close(trace.tensor("attn.mix", 1, gradient=True), theirs["attn.mix"])
    assert close(trace.tensor("attn.weights", 1, 2, gradient=True), theirs["attn.weights"][2])
    assert_the_chain_rule_holds(trace)


def assert_the_chain_rule_holds(trace, row=4):
    program = trace.program
    for point in filter(program.has_gradient, trace.forward.points[:-1]):
        cell, readers = explain_gradient(
            trace, *point, program.heads - 1 if program.heads else None, row, None
        )
        if point.step != "logits":
            total = sum(each.total for each in readers)
            assert total == pytest.approx(cell.value, rel=2e-3, abs=1e-7), point


@pytest.mark.parametrize("toy", TOYS)
def test_the_chain_rules_terms_add_up_to_every_gradient(toy, device):
    assert_the_chain_rule_holds(Tracer(TOYS[toy](device)).trace(IDS))


@pytest.mark.parametrize("style", STYLES[:-1])
def test_they_do_in_students_code_of_any_style(style):
    trace = lab.wrap(variables_of(FOLDER / f"{style}.py")["model"]).trace(IDS)._trace
    assert trace.tensor("attn.weights", 0, 0, gradient=True).abs().sum() > 0
    assert_the_chain_rule_holds(trace)


def test_a_matrixs_slopes_are_its_weights():
    model = toy_model()
    trace = Tracer(model).trace(IDS)
    _, [reader] = explain_gradient(trace, "mlp.norm", 1, None, 3, 5)
    weight, theirs = model.network.blocks[1].mlp_up.weight, trace.tensor("mlp.up", 1, gradient=True)
    assert (reader.step, reader.count) == ("mlp.up", len(weight))
    for term in reader.terms:
        assert (term.row, term.gradient) == (3, theirs[3, term.col])
        assert term.slope == pytest.approx(float(weight[term.col, 5]))


@settings(max_examples=15)
@given(
    step=st.sampled_from(["attn.q", "attn.weights", "attn.residual", "mlp.hidden"]),
    layer=st.integers(0, 1),
    row=st.integers(3, 8),
    other=st.sampled_from(
        [[], [Edit("skip", "attn.masked")], [Edit("skip_block", "mlp.residual", 2)]]
    ),
)
def test_a_gradient_is_how_fast_the_loss_moves_with_a_cell(step, layer, row, other):
    model = lab.Model("toy", toy_model(), str)
    head = 1 if step in ("attn.q", "attn.weights") else None
    trace = model.trace(IDS, other)
    value = float(trace.tensor(step, layer, head)[row, 2])
    low, high = (
        model.trace(IDS, [*other, Edit("set", step, layer, head, row, 2, value + by)]).loss
        for by in (-0.01, 0.01)
    )
    slope = float(trace.tensor(step, layer, head, gradient=True)[row, 2])
    assert slope == pytest.approx((high - low) / 0.02, rel=0.03, abs=1e-4)


def test_a_ribbon_is_the_gradient_that_one_token_hands_to_another():
    trace = Tracer(toy_model()).trace(IDS)
    [ribbon] = [r for r in backflow(trace.forward, 8).ribbons[1] if (r.to, r.source) == (8, 7)]
    mix, scores = (
        torch.stack([trace.tensor(step, 1, head, gradient=True) for head in range(4)])
        for step in ("attn.mix", "attn.scores")
    )
    q, weights = (
        trace.forward.value(trace.program.point(s, 1)) for s in ("attn.q", "attn.weights")
    )
    to_values = weights[:, 8, 7, None] * mix[:, 8]
    to_keys = scores[:, 8, 7, None] * q[:, 8] * 6**-0.5
    assert ribbon.length == pytest.approx(float(torch.cat([to_values, to_keys]).norm()), rel=1e-4)
    lengths, _ = gradients.Gradients(trace.forward).handed_back(1)
    # No later guess reads token 8, so all of its keys' and values' gradient comes from itself.
    whole = torch.cat([trace.tensor(step, 1, gradient=True)[8] for step in ("attn.k", "attn.v")])
    assert float(lengths[8, 8]) == pytest.approx(float(whole.norm()), rel=1e-4)


def test_code_that_works_in_place_has_a_gradient():
    with torch.random.fork_rng():
        torch.manual_seed(0)
        layer = nn.TransformerEncoderLayer(8, 2, 16, 0, nn.ReLU(inplace=True), batch_first=True)
        module = nn.Sequential(nn.Embedding(12, 8), layer, nn.Linear(8, 12))
    rows = module[0](torch.tensor([IDS]))
    loss = nn.functional.cross_entropy(module[1:](rows)[0, :-1], torch.tensor(IDS[1:]))
    ours = lab.wrap(module).trace(IDS).tensor("embed.token", gradient=True)
    assert close(ours, torch.autograd.grad(loss, rows)[0][0])


def test_what_has_no_gradient_says_why(monkeypatch):
    tracer = Tracer(toy_model())
    with pytest.raises(UserError, match="a token to read and one to predict"):
        tracer.trace(letters(1)).tensor("logits", gradient=True)
    with pytest.raises(UserError, match=r"sample\.probs has no gradient"):
        tracer.trace(IDS).tensor("sample.probs", gradient=True)
    monkeypatch.setattr(gradients, "MOST_VALUES", 10**5)
    with pytest.raises(UserError, match=r"takes up to \d+ tokens, and the prompt has 100"):
        Tracer(load("shakespeare-moe", "cpu")).trace([5] * 100).tensor("logits", gradient=True)
