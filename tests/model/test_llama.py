import pytest
import torch
from torch.testing import assert_close

from gptwalk import lab
from gptwalk.model.analysis.parameters import parameters_of
from gptwalk.model.attention import attention
from gptwalk.model.base.errors import UserError
from gptwalk.model.library.opening import read
from gptwalk.model.tracing.edits import Edit
from gptwalk.model.tracing.listing import HookPoint
from gptwalk.model.tracing.tracer import MAX_TOKENS, Tracer
from gptwalk.model.training.corpus import encode
from gptwalk.model.training.loop import Trainer
from gptwalk.model.training.presets import FINE_TUNE_PRESET, preset
from gptwalk.model.training.texts import from_string
from tests.support.toys import letters, save_llama, toy_llama

IDS = [3, 1, 4, 1, 5, 9, 2]


def test_only_the_distance_between_positions_matters():
    network, ids, positions = toy_llama().network, torch.tensor([IDS]), torch.arange(7)[None]
    here, moved, spread = (
        network(ids, p, attention) for p in (positions, positions + 9, positions * 2)
    )
    assert_close(here, moved)
    assert not torch.allclose(here, spread, atol=1e-3)


def test_a_group_of_heads_shares_its_keys_and_their_weights():
    trace = Tracer(toy_llama()).trace(IDS)
    keys = [trace.tensor("attn.k", 1, head) for head in range(4)]
    assert [torch.equal(keys[n], keys[n + 1]) for n in range(3)] == [True, False, True]
    for step in ("attn.q", "attn.k", "attn.v"):
        weight = parameters_of(trace.program, HookPoint(step, 1)).weight
        assert_close(trace.tensor("attn.norm", 1) @ weight.T, trace.tensor(step, 1))


def test_skipping_a_turn_leaves_that_head_as_it_was():
    trace = Tracer(toy_llama()).trace(IDS, [Edit("skip", "attn.k_turned", 1, 2)])
    same = [trace.tensor("attn.k", 1, h).equal(trace.tensor("attn.k_turned", 1, h)) for h in (2, 3)]
    assert same == [True, False]


def test_a_replayed_block_equals_the_whole_pass():
    model, edits = toy_llama(), [Edit("zero", "mlp.open", 1), Edit("zero", "embed.token", row=1)]
    whole, replayed = (Tracer(model, whole_below=n).forward(IDS, edits) for n in (2**40, 0))
    for point in whole.program.inputs:
        if point.step in whole.program.forward_steps:
            assert_close(replayed.value(point), whole.value(point))


def test_a_trace_past_the_limit_is_refused_before_any_block_runs():
    blocks = []
    tracer = Tracer(toy_llama(context=8192), pause=lambda: blocks.append(1))
    with pytest.raises(UserError, match=r"up to 1,024 tokens.*1,025\. Shorten"):
        tracer.trace(letters(MAX_TOKENS), generated=[1])
    assert not blocks
    assert len(tracer.trace(letters(MAX_TOKENS)).forward.window) == MAX_TOKENS


def test_the_lab_walks_and_attributes_a_llama(tmp_path):
    theirs = save_llama(tmp_path)
    trace = lab.load(tmp_path, "cpu").trace(IDS)
    expected = theirs(torch.tensor([IDS])).logits[0]
    assert_close(trace.tensor("logits"), expected, atol=2e-5, rtol=0)
    parts = trace.attribution(7).parts
    assert (parts[0].step, len(parts)) == ("embed.token", 1 + 2 * (6 + 1))
    assert sum(part.value for part in parts) == pytest.approx(float(expected[-1, 7]), abs=1e-4)


def test_fine_tuning_lowers_the_loss_and_keeps_the_template(tmp_path):
    save_llama(tmp_path)
    (tmp_path / "chat_template.jinja").write_text("{{ messages }}")
    base = read(tmp_path)
    corpus = encode(from_string("to be or not to be " * 60), base.tokenizer)
    recipe = preset(FINE_TUNE_PRESET).changed(steps=12, warmup=0, learning_rate=0.02, batch=4)
    trainer = Trainer(corpus, recipe, "cpu", base)
    losses = [each.validation_loss for each in trainer.run() if each.validation_loss]
    assert losses[-1] < losses[0] - 0.5
    assert trainer.model.chat_template == base.chat_template is not None
