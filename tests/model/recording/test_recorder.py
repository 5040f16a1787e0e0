"""Our own networks, recorded as if they were a stranger's, must read as their listings do."""

import copy
from functools import cache

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn
from torch.testing import assert_close

from gptwalk import lab
from gptwalk.model.analysis.attribution import attribute
from gptwalk.model.analysis.flow import flow
from gptwalk.model.analysis.overview import overview
from gptwalk.model.analysis.patching import patching_of
from gptwalk.model.assembly.language_model import LanguageModel
from gptwalk.model.recording import pacing
from gptwalk.model.recording.foreign import Foreign
from gptwalk.model.tracing.edits import Edit
from gptwalk.model.tracing.tables import LOGITS
from gptwalk.model.tracing.tracer import Tracer
from gptwalk.server.schemas.outline import timeline
from tests.support.students import FOLDER, copied, line_of, variables_of
from tests.support.toys import TOYS

IDS, OTHER = [3, 1, 4, 1, 5, 9], [2, 7, 1, 8, 2, 8]
EDITS = [
    Edit("zero", "attn.mix", 0, 1),
    Edit("zero", "mlp.out", 1, row=2),
    Edit("zero", "final.norm"),
    Edit("skip", "attn.masked"),
    Edit("skip", "attn.norm", 1),
    Edit("skip", "final.norm"),
    Edit("unscale", "attn.scores", 0, 1),
    Edit("drop_residual", "attn.residual", 0),
    Edit("set", "attn.scores", 1, 0, 3, 1, 9.0),
    Edit("set", "attn.v", 0, 1, 2, 0, 5.0),
    Edit("patch", "attn.mix", 1, 1, source=OTHER),
    Edit("patch", "mlp.residual", 0, row=4, source=OTHER),
]


@cache
def both(name, whole_below=2**30):
    model = TOYS[name]()
    foreign = LanguageModel(Foreign(copy.deepcopy(model.network)), model.tokenizer)
    return Tracer(model), Tracer(foreign, whole_below=whole_below)


def has_blocks(name):
    return bool(TOYS[name]().network.blocks)


WITH_BLOCKS = [*filter(has_blocks, TOYS)]


@pytest.mark.parametrize("name", TOYS)
@pytest.mark.parametrize("whole_below", [0, 2**30], ids=["replayed", "whole"])
def test_every_step_is_found_with_its_kind_and_its_values(name, whole_below):
    listed, recorded = (tracer.trace(IDS) for tracer in both(name, whole_below))
    for point in listed.program.inputs:
        assert recorded.program.kind(point) == listed.program.kind(point), point
        assert recorded.program.inputs[point] == listed.program.inputs[point] or not point.layer
        assert_close(recorded.tensor(*point, 1), listed.tensor(*point, 1), atol=1e-5, rtol=1e-5)


@pytest.mark.parametrize("name", WITH_BLOCKS)
@given(st.lists(st.sampled_from(EDITS), max_size=3), st.booleans())
def test_edits_do_what_they_do_in_the_listings(name, edits, skips):
    end = both(name)[0].program.boundaries[1]
    edits = edits + [Edit("skip_block", *end)] * skips
    listed, recorded = (tracer.forward(IDS, edits) for tracer in both(name))
    assert_close(recorded.logits(slice(None)), listed.logits(slice(None)), atol=1e-3, rtol=1e-4)
    stream = listed.value(end)[:4]
    assert_close(recorded.read_out(stream), listed.read_out(stream), atol=1e-3, rtol=1e-4)


@pytest.mark.parametrize("name", WITH_BLOCKS)
def test_the_map_and_why_agree_with_the_listings(name):
    def answers(forward):
        patched = patching_of(forward, OTHER, 7, None)
        scores = [p.score for batch in (*patched.heads(), *patched.positions()) for p in batch]
        parts = [part.value for part in attribute(forward, 5, 7, 2).parts]
        return flow(forward, 1), torch.tensor(sorted(scores)), torch.tensor(parts)

    listed, recorded = (answers(tracer.forward(IDS)) for tracer in both(name, 0))
    assert_close(recorded, listed, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("style", ["my_gpt", "many_heads", "by_hand", "modern"])
def test_any_style_has_the_usual_steps_and_its_own_logits(style, device):
    module = variables_of(FOLDER / f"{style}.py")["model"].to(device)
    model, ids = lab.wrap(module), torch.tensor([IDS], device=device)
    assert module.training
    reply = module.eval()(ids, ids) if style == "modern" else module.eval()(ids)
    logits = reply["logits"] if style == "by_hand" else reply[0]
    trace = model.trace(IDS)
    assert torch.equal(trace.tensor("logits"), logits.reshape(len(IDS), -1).cpu())
    q, k = (trace.tensor(f"attn.{x}{'_turned' * (style == 'modern')}", 1, 2) for x in "qk")
    expected = nn.functional.scaled_dot_product_attention(
        q, k, trace.tensor("attn.v", 1, 2), is_causal=True
    )
    assert_close(trace.tensor("attn.mix", 1, 2), expected, atol=1e-5, rtol=1e-4)
    off = model.trace(IDS, [Edit("zero", "attn.mix", 1, 2)])
    assert not off.tensor("attn.mix", 1, 2).any()
    assert off.tensor("attn.mix", 1, 1).allclose(trace.tensor("attn.mix", 1, 1), atol=1e-5)
    assert not off.tensor("logits").allclose(trace.tensor("logits"))
    opened = model.trace(IDS, [Edit("skip", "attn.masked")]).tensor("attn.weights", 0, 1)
    assert opened[0, -1] > 0


def test_a_value_is_kept_as_it_was_before_a_later_line_overwrote_it():
    trace = lab.wrap(variables_of(FOLDER / "many_heads.py")["model"]).trace(IDS)
    assert trace.tensor("attn.scores", 0, 0).abs().max() < 100
    assert trace.tensor("attn.masked", 0, 0)[0, 1] == -1e9
    assert trace.tensor("mlp.up", 0).min() < 0 == trace.tensor("mlp.hidden", 0).min()


def test_looking_at_a_random_model_draws_none_of_the_users_numbers(tmp_path):
    module = variables_of(copied(tmp_path, "my_gpt", "0.1, self.training", "0.1"))["model"]
    before = torch.get_rng_state()
    model = lab.wrap(module)
    again = model.trace(IDS)._trace.forward.only([LOGITS])[LOGITS][0]
    assert torch.equal(model.trace(IDS).tensor("logits"), again)
    assert [finding.kind for finding in model.check()] == ["randomness"]
    assert torch.equal(torch.get_rng_state(), before)


def test_an_exception_names_its_line_and_the_shapes_that_met(tmp_path):
    script = copied(tmp_path, "my_gpt", "k.mT", "k")
    line = line_of(script, "q @ k")
    with pytest.raises(lab.UserError, match=rf"my_gpt.py:{line}: .* q is 1×4×7×6; k is 1×4×7×6"):
        lab.wrap(variables_of(script)["model"])


@pytest.mark.parametrize("loop", ["while ids.shape[1] == 9: x = x + 0", "while n == 9: pass"])
def test_a_pass_that_never_ends_is_stopped_at_its_line(loop, tmp_path, monkeypatch):
    monkeypatch.setattr(pacing, "PATIENCE", 0.2)
    monkeypatch.setattr(pacing, "MOST_OPERATIONS", 2000)
    change = f"n = ids.shape[1]\n        {loop}\n        logits = self.guess"
    script = copied(tmp_path, "my_gpt", "logits = self.guess", change)
    model = lab.wrap(variables_of(script)["model"])
    with pytest.raises(lab.UserError, match=rf":{line_of(script, 'while')}: .*does not end"):
        model.trace([1] * 9)
    assert model.trace([1] * 8).top()


def test_what_is_not_a_language_model_is_refused():
    class Classifier(nn.Embedding):
        def forward(self, ids, targets=None):
            return super().forward(ids).sum()

    for module in (Classifier(9, 4), nn.Linear(3, 3)):
        with pytest.raises(lab.UserError, match="does not work as a language model"):
            lab.wrap(module)


@pytest.mark.parametrize("need_weights", [True, False])
def test_torchs_own_multihead_attention_is_opened(need_weights, tmp_path):
    mask = "torch.ones(x.shape[1], x.shape[1]).triu(1).bool()"
    call = f"self.attn(*[self.first(x)] * 3, attn_mask={mask}, need_weights={need_weights})[0]"
    layer = "= nn.MultiheadAttention(C, 4, batch_first=True)"
    script = copied(tmp_path, "my_gpt", "= Attention(C)", layer, "self.attn(self.first(x))", call)
    module = variables_of(script)["model"].eval()
    trace = lab.wrap(module).trace(IDS)
    read = trace.tensor("attn.norm", 1)[None]
    hidden = torch.ones(6, 6).triu(1).bool()
    weights = module.blocks[1].attn(read, read, read, attn_mask=hidden, average_attn_weights=False)
    assert_close(trace.tensor("attn.weights", 1, 2), weights[1][0, 2])
    assert trace.tensor("attn.scores", 1, 2).isfinite().all()
    assert torch.equal(trace.tensor("attn.masked", 1, 2).isinf(), hidden)


@pytest.mark.parametrize(
    "changes",
    [
        ("x = x + self.attn", "x = self.attn", "return x + self.mlp", "return self.mlp"),
        ("return x + self.mlp", "return self.mlp"),
        ("return x + self.mlp(self.second(x))", "return x"),
        ("self.out(y.reshape(B, T, C))", "y.reshape(B, T, C)"),
        ("self.first(x)", "x", "self.second(x)", "x", "self.last(x)", "x"),
        ("[Block(WIDTH) for _ in range(2)]", "[Block(WIDTH)] * 2"),
        ("16, 24, 4", "6, 35, 7"),
    ],
)
def test_a_half_built_model_has_a_map_and_a_lens(changes, tmp_path):
    trace = lab.wrap(variables_of(copied(tmp_path, "my_gpt", *changes))["model"]).trace(IDS)
    assert all(block.ribbons for block in overview(trace._trace.forward, 5))
    *_, last = standings = trace.lens(4)
    assert (len(standings), last.logit) == (
        3,
        pytest.approx(float(trace.tensor("logits")[-1, 4]), 1e-4),
    )


def test_a_mask_that_is_skipped_for_one_token_is_no_step_of_that_pass(tmp_path):
    mask = "att.masked_fill(self.future[:T, :T], -torch.inf)"
    script = copied(tmp_path, "my_gpt", mask, f"{mask} if T > 1 else att")
    model = lab.wrap(variables_of(script)["model"])
    assert "attn.masked" in [each.step for each in timeline(model.trace(IDS)._trace.forward)]
    steps = timeline(model.trace([3])._trace.forward)
    assert "attn.masked" not in [each.step for each in steps]
    weights = next(each for each in steps if each.step == "attn.weights")
    assert [steps[each].step for each in weights.inputs] == ["attn.scores"]
