import pytest
import torch
from torch.testing import assert_close

from gptwalk.model.base.errors import UserError
from gptwalk.model.tracing.edits import Edit
from gptwalk.model.tracing.listed_program import ListedProgram
from gptwalk.model.tracing.tracer import Tracer
from tests.support.toys import plain_logits, toy_model

IDS = [3, 1, 4, 1, 5, 9, 2]
FORWARD_STEPS = sorted(ListedProgram(toy_model().network).forward_steps)


def cut_head(network):
    network.blocks[1].attn_out.linear.weight[:, 12:18] = 0


def cut_every_mlp(network):
    for block in network.blocks:
        block.mlp_down.linear.weight.zero_()


def cut_queries(network):
    for weight in network.blocks[0].qkv.parameters():
        weight[:24] = 0


@pytest.mark.parametrize("whole_below", [0, 2**40], ids=["replayed", "whole"])
@pytest.mark.parametrize(
    ("edit", "surgery"),
    [
        (Edit("zero", "attn.mix", 1, 2), cut_head),
        (Edit("zero", "attn.weights", 1, 2), cut_head),
        (Edit("zero", "attn.v", 1, 2), cut_head),
        (Edit("zero", "mlp.hidden"), cut_every_mlp),
        (Edit("zero", "attn.scores", 0), cut_queries),
        (Edit("zero", "embed.position"), lambda network: network.position_table.weight.zero_()),
    ],
)
def test_an_edit_equals_cutting_out_the_weights_behind_it(edit, surgery, whole_below, device):
    edited = Tracer(toy_model(device), whole_below=whole_below).trace(IDS, [edit]).tensor("logits")
    patient = toy_model(device)
    assert not torch.allclose(edited, plain_logits(patient, IDS), atol=1e-3)
    surgery(patient.network)
    assert_close(edited, plain_logits(patient, IDS))


@pytest.mark.parametrize("step", FORWARD_STEPS)
def test_any_line_can_be_edited_and_all_before_it_stays_as_it_was(step):
    tracer = Tracer(toy_model())
    point = tracer.program.point(step, 1)
    plain, edited = tracer.trace(IDS), tracer.trace(IDS, [Edit("zero", *point)])
    assert plain.forward.value(point).any()
    assert not edited.forward.value(point).any()
    timeline = [each for each in tracer.program.inputs if each.step in FORWARD_STEPS]
    for earlier in timeline[: timeline.index(point)]:
        assert torch.equal(edited.forward.value(earlier), plain.forward.value(earlier))


def test_an_edit_touches_neither_the_weights_nor_another_trace():
    model = toy_model()
    tracer = Tracer(model)
    before = tracer.trace(IDS)
    for step in FORWARD_STEPS:
        tracer.trace(IDS, [Edit("zero", step)])
    expected = plain_logits(toy_model(), IDS)
    for logits in (before.tensor("logits"), tracer.trace(IDS).tensor("logits")):
        assert torch.equal(logits, expected)
    assert torch.equal(plain_logits(model, IDS), expected)


def test_a_patch_of_the_whole_stream_gives_the_other_prompts_logits_as_the_text_grows():
    model, other = toy_model(), [7, 7, 8, 2, 1, 3, 5]
    trace = Tracer(model).trace(
        IDS, [Edit("patch", "mlp.residual", 1, source=other)], generated=[4]
    )
    assert_close(trace.tensor("logits")[:-1], plain_logits(model, other))


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (Edit("double", "attn.mix"), "'double' is not an edit"),
        (Edit("zero", "attn.mixx"), "no step 'attn.mixx'"),
        (Edit("zero", "sample.probs"), "not a named step of the forward pass"),
        (Edit("zero", "attn.mix", 3), "layer must be from 0 to 2, not 3"),
        (Edit("zero", "attn.mix", 0, -1), "head must be from 0 to 3, not -1"),
        (Edit("zero", "embed.sum", 0), "Leave `layer` out"),
        (Edit("zero", "mlp.out", 0, 1), "Leave `head` out"),
        (Edit("skip", "mlp.out"), "fits attn.norm, attn.masked, mlp.norm, mlp.hidden, final.norm"),
        (Edit("drop_residual", "embed.sum"), "fits attn.residual, mlp.residual,"),
        (Edit("set", "attn.scores", row=1, col=0), "needs `value`"),
        (Edit("zero", "attn.scores", col=0), "takes no `col`"),
        (Edit("set", "attn.scores", row=7, col=0, value=1), "row must be from 0 to 6, not 7"),
        (Edit("set", "attn.q", row=0, col=6, value=1), "col must be from 0 to 5, not 6"),
        (Edit("set", "attn.q", row=0, col=0, value=1e39), "not a float32"),
        (Edit("zero", "logits", row=0), "not logits"),
        (Edit("patch", "attn.mix", source="a" * 8), "source has 8 tokens, and the prompt only 7"),
    ],
)
def test_an_edit_that_would_do_nothing_is_refused(edit, cause):
    with pytest.raises(UserError, match=cause):
        Tracer(toy_model()).trace(IDS, [edit])
