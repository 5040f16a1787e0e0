import math

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from gptwalk.model.analysis import lens
from gptwalk.model.analysis.attribution import attribute
from gptwalk.model.analysis.effect import effect
from gptwalk.model.analysis.kinds import head_scores
from gptwalk.model.analysis.patching import patching_of
from gptwalk.model.base.errors import UserError
from gptwalk.model.tracing.edits import Edit
from gptwalk.model.tracing.tracer import Tracer
from tests.support.toys import bare_toy, toy_llama, toy_model

PROMPT = "When Mary and John went to the store, John gave a drink to"
MARY, JOHN = 5335, 1757
TOYS = [Tracer(toy_model()), Tracer(bare_toy(), whole_below=0), Tracer(toy_llama())]
IDS, OTHER = [3, 1, 4, 1, 5, 9, 2], [3, 1, 4, 8, 5, 9, 6]
CUTS = [
    Edit("zero", "attn.mix", 1, 2),
    Edit("zero", "attn.out", 2),
    Edit("zero", "embed.token", row=2),
    Edit("skip", "attn.masked"),
    Edit("skip_block", "mlp.residual", 1),
    Edit("drop_residual", "attn.residual", 1),
    Edit("drop_residual", "mlp.residual", 0),
]
WRITES = [
    Edit("patch", "mlp.residual", 0, source=OTHER),
    Edit("set", "attn.out", 1, row=6, col=2, value=5.0),
]


def test_gpt2s_known_heads_are_found(gpt2):
    def best(scores, count):
        top = scores.flatten().topk(count)
        return {divmod(at, 12) for at in top.indices.tolist()}, top.values

    scores = head_scores(Tracer(gpt2))
    heads, values = best(scores["induction"], 5)
    assert heads == {(5, 5), (6, 9), (7, 10), (5, 1), (7, 2)}
    assert 0.82 < values.min() < values.max() < 0.96
    assert best(scores["previous"], 1)[0] == {(4, 11)}
    assert best(scores["duplicate"], 1)[0] == {(3, 0)}


def test_gpt2s_known_votes_for_mary_are_found(gpt2):
    found = attribute(Tracer(gpt2).forward(gpt2.encode(PROMPT)), 13, MARY, JOHN)
    worst, *_, best = sorted(found.parts, key=lambda part: part.value)
    assert round(found.whole, 2) == 2.01
    assert (best.layer, best.head, round(best.value, 2)) == (9, 6, 1.16)
    assert (worst.layer, worst.head, round(worst.value, 2)) == (10, 7, -1.03)
    assert sum(p.value for p in found.parts) + found.biases == pytest.approx(found.whole, abs=1e-3)


@given(
    st.sampled_from(TOYS),
    st.lists(st.sampled_from(CUTS + WRITES), max_size=3, unique=True),
    st.integers(0, 6),
    st.integers(0, 29),
    st.none() | st.integers(0, 29),
)
def test_the_parts_sum_to_the_whole(tracer, edits, row, token, rival):
    found = attribute(tracer.forward(IDS, edits), row, token, rival)
    total = sum(part.value for part in found.parts) + found.biases + (found.edits or 0)
    assert total == pytest.approx(found.whole, abs=1e-4)
    if edits and not set(edits) & set(WRITES):  # what only cuts leaves nothing to explain
        assert found.edits == pytest.approx(0, abs=1e-4)


def test_the_lens_reads_the_hidden_states_of_transformers(gpt2, reference_gpt2):
    ids = gpt2.encode(PROMPT)
    *streams, last = reference_gpt2(torch.tensor([ids]), output_hidden_states=True).hidden_states
    normed = torch.cat([*map(reference_gpt2.transformer.ln_f, streams), last])[:, 11:]
    expected = reference_gpt2.lm_head(normed).softmax(-1)
    forward = Tracer(gpt2).forward(ids)
    best = lens.best_by_stage(forward, slice(11, 14))
    assert [[guess.token.id for guess in stage] for stage in best] == expected.argmax(-1).tolist()
    rise = lens.rise(forward, 13, MARY)
    chances = expected[:, -1, MARY].tolist()
    assert [each.probability for each in rise] == pytest.approx(chances, abs=1e-4)
    assert [each.rank for each in rise][-2:] == [1, 1]


@pytest.mark.parametrize("tracer", TOYS)
@pytest.mark.parametrize("edits", [[], CUTS[:1], CUTS[3:5]])
@pytest.mark.parametrize("rival", [None, 4])
def test_every_batched_patch_equals_the_patch_edit(tracer, edits, rival):
    patching = patching_of(tracer.forward(IDS, edits), OTHER, 7, rival)
    found = [each for batch in (*patching.heads(), *patching.positions()) for each in batch]
    assert len({(each.layer, each.head, each.row) for each in found}) == len(found) == 3 * (4 + 7)
    for each in found:
        point = (
            tracer.program.boundaries[each.layer] if each.head is None else ("attn.mix", each.layer)
        )
        patch = Edit("patch", *point, each.head, each.row, source=OTHER)
        logprobs = tracer.trace(IDS, [*edits, patch]).tensor("logits")[-1].log_softmax(0)
        expected = logprobs[7] - (0 if rival is None else logprobs[rival])
        assert each.score == pytest.approx(float(expected), abs=1e-4)


@pytest.mark.parametrize(("source", "cause"), [(IDS, "the same"), (IDS[1:], "has 6 tokens")])
def test_a_second_prompt_that_cannot_be_compared_is_refused(source, cause):
    with pytest.raises(UserError, match=cause):
        patching_of(TOYS[0].forward(IDS), source, 7, None)


@pytest.mark.parametrize("tracer", TOYS)
@pytest.mark.parametrize(
    ("value", "step"), [(-math.inf, "attn.weights"), (math.inf, "attn.scores")]
)
def test_nan_is_traced_to_the_line_where_it_began(tracer, value, step):
    found = effect(tracer.forward(IDS, [Edit("set", "attn.scores", 1, 0, 0, 0, value)]))
    assert found.broken == (step, 1)
    assert math.isnan(found.after.loss)
    assert math.isfinite(found.before.loss)
    assert effect(tracer.forward(IDS, CUTS[:1])).broken is None


def test_on_a_long_prompt_the_strongest_heads_come_first_and_each_head_once(gpt2):
    ending = " When Mary and John went to the store, {} gave a drink to"
    ids, other = (
        gpt2.encode(start + " It was late, and the streets were empty." * 3 + ending.format(who))
        for start, who in (("One day.", "John"), ("That day.", "Mary"))
    )
    [token], [rival] = gpt2.encode(" Mary"), gpt2.encode(" John")
    tracer = Tracer(gpt2)
    found = patching_of(tracer.forward(ids), other, token, rival)
    patched = [each for batch in found.heads() for each in batch]
    assert len({(each.layer, each.head) for each in patched}) == len(patched) == 144
    strongest = sorted(patched, key=lambda each: -abs(each.score - found.own))[:6]
    assert set(strongest) <= set(patched[:16])
    first = patched[0]
    edit = Edit("patch", "attn.mix", first.layer, first.head, source=tuple(other))
    logits = tracer.trace(ids, [edit]).tensor("logits")[-1]
    assert first.score == pytest.approx(float(logits[token] - logits[rival]), abs=1e-3)
