"""The lessons on meaning, against `transformers`."""

import pytest
import torch
from torch.nn.functional import cosine_similarity, normalize

from gptwalk.model.base.errors import UserError
from gptwalk.model.lessons.lesson import Desk
from gptwalk.model.lessons.lessons import give
from gptwalk.model.loading import load
from gptwalk.model.tracing.edits import Edit
from gptwalk.model.tracing.tracer import Tracer
from tests.support.toys import toy_model

RIVER, MONEY = "She sat on the river bank", "Then she paid money into the bank at noon"


def found(name, model, prompt="", **inputs):
    return give(name, Desk(Tracer(model), prompt, **inputs)).found


def test_king_minus_man_plus_woman_is_nearest_to_king_and_then_queen(gpt2, reference_gpt2):
    result = found("arithmetic", gpt2)
    leaders = [(each.piece.text, round(each.cosine, 2)) for each in result.near[:2]]
    assert leaders == [(" king", 0.74), (" queen", 0.69)]
    rows = normalize(reference_gpt2.transformer.wte.weight[gpt2.encode(" king man woman")])
    points = torch.tensor([each.point for each in result.words])
    assert torch.allclose(torch.pdist(points), torch.pdist(rows), atol=1e-5)
    assert torch.allclose(torch.tensor(result.point), points[0] - points[1] + points[2], atol=1e-5)


@pytest.mark.parametrize("word", ["Paris", "unthankful"])
def test_neighbours_are_the_rows_nearest_to_a_words_mean(gpt2, reference_gpt2, word):
    table, own = reference_gpt2.transformer.wte.weight, gpt2.encode(f" {word}")
    cosines = cosine_similarity(table, table[own].mean(0, keepdim=True))
    cosines[own] = -1
    near = found("neighbours", gpt2, words=[word]).near
    assert [each.piece.id for each in near] == cosines.topk(20).indices.tolist()
    assert [each.cosine for each in near] == pytest.approx(
        cosines.topk(20).values.tolist(), abs=1e-5
    )


def test_a_word_parts_as_the_hidden_states_do(gpt2, reference_gpt2):
    streams = []
    norm = reference_gpt2.transformer.ln_f
    for text, place in [(RIVER, 5), (MONEY, 6)]:
        before_norm = []
        with norm.register_forward_pre_hook(lambda _, given, kept=before_norm: kept.extend(given)):
            states = reference_gpt2(torch.tensor([gpt2.encode(text)]), output_hidden_states=True)
        streams.append(torch.cat([*states.hidden_states[:-1], *before_norm])[:, place])
    cosines = found("parting", gpt2, RIVER, words=[MONEY]).cosines
    assert cosines == pytest.approx(cosine_similarity(*streams).tolist(), abs=1e-4)


def test_with_no_attention_and_no_positions_a_word_cannot_part():
    edits = [Edit("zero", "embed.position"), *(Edit("zero", "attn.out", n) for n in range(3))]
    plain, cut = (found("parting", toy_model(), "abc", words=["xc"], edits=e) for e in ([], edits))
    assert cut.cosines == pytest.approx([1] * 4, abs=1e-5)
    assert max(plain.cosines) < 0.99


def test_a_recorded_model_has_its_own_table_searched():
    model = load("shakespeare-moe", "cpu")
    table = next(m.weight for m in model.network.modules() if isinstance(m, torch.nn.Embedding))
    [king] = model.encode(" king")
    expected = cosine_similarity(table, table[[king]]).topk(21).indices[1:].tolist()
    for inputs in [{"row": 1}, {"token": king}, {"words": ["king"], "token": 5}]:
        near = found("neighbours", model, "the king is", **inputs).near
        assert [each.piece.id for each in near] == expected
    assert (
        len(found("parting", model, RIVER, words=[MONEY]).cosines)
        == model.network.config.layers + 1
    )


@pytest.mark.parametrize(
    ("name", "words", "said"),
    [
        ("neighbours", ["Q"], "no token for “Q”"),
        ("arithmetic", ["a", "", "7"], "no token for “7”"),
        ("parting", ["xyz"], "does not hold the token “c”"),
        ("parting", ["c" * 33], "may have 32"),
    ],
)
def test_words_that_cannot_be_used_are_refused_with_the_reason(name, words, said):
    with pytest.raises(UserError, match=said) as raised:
        found(name, toy_model(), "abc", words=words)
    assert raised.value.param == "words"
