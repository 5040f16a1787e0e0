import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.testing import assert_close

from gptwalk.model.analysis.flow import flow
from gptwalk.model.analysis.meaning import meaning
from gptwalk.model.analysis.overview import overview
from gptwalk.model.loading import load
from gptwalk.model.tracing.edits import Edit
from gptwalk.model.tracing.tracer import Tracer
from tests.support.surgery import sent_in
from tests.support.toys import TOYS, save_as_hugging_face, save_llama

IDS = [3, 1, 4, 1, 5, 9, 2]
TRACERS = [Tracer(make()) for make in TOYS.values()]


@pytest.mark.slow
@pytest.mark.parametrize("save", [save_as_hugging_face, save_llama])
def test_flow_equals_that_of_transformers_in_short_and_replayed_passes(save, device, tmp_path):
    reference = save(tmp_path)
    reference.set_attn_implementation("eager")
    model = load(str(tmp_path), device)
    for tracer in (Tracer(model), Tracer(model, whole_below=0)):
        for without in ([], [1]):
            forward = tracer.forward(IDS, [Edit("zero", "attn.mix", 1, head) for head in without])
            sent, joined = sent_in(reference, IDS, 1, without)
            lengths = sent.sum(2).norm(dim=-1)
            assert_close(flow(forward, 1), lengths, atol=1e-4, rtol=1e-4)
            widest = overview(forward, 6)[1].ribbons[0]
            shares = (lengths / joined.norm(dim=1)[:, None]).fill_diagonal_(0)
            assert widest.share == pytest.approx(float(shares.max()), abs=1e-4)
            heads = meaning(forward, tracer.program.at("attention update", 1), 6).heads
            assert_close(torch.tensor(heads)[:, 2], sent[6].sum(0).norm(dim=1), atol=1e-4, rtol=0)


@given(st.sampled_from(TRACERS), st.lists(st.integers(0, 29), min_size=1, max_size=32), st.data())
def test_every_ribbon_runs_forwards_and_the_last_guess_is_the_models(tracer, ids, data):
    row = data.draw(st.integers(0, len(ids) - 1))
    blocks = overview(tracer.forward(ids), row)
    assert len(blocks) == tracer.program.layers
    for block in blocks:
        assert all(each.source < each.to and each.share <= block.widest for each in block.ribbons)
        assert len(block.marks) == len(ids)
    if blocks:
        best = tracer.model.next_logits(ids[: row + 1]).softmax(0).max()
        assert blocks[-1].guesses[1].probability == pytest.approx(float(best), abs=1e-4)


@pytest.mark.parametrize(
    "edit",
    [
        Edit("zero", "attn.mix", 1),
        Edit("zero", "attn.out", 1),
        Edit("zero", "attn.v", 1),
        Edit("skip_block", "mlp.residual", 1),
    ],
)
def test_a_block_whose_attention_is_cut_has_no_ribbons_and_keeps_its_scale(edit):
    plain, edited = (overview(TRACERS[0].forward(IDS, edits), 6) for edits in ([], [edit]))
    assert (edited[0], edited[1].ribbons) == (plain[0], [])
    assert edited[1].widest == plain[1].widest > 0


def test_with_the_mask_off_ribbons_run_backwards_too():
    [first, *_] = overview(TRACERS[0].forward(IDS, [Edit("skip", "attn.masked")]), 0)
    assert any(each.source > each.to for each in first.ribbons)
