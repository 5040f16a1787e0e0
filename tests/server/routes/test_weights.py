import pytest
import torch

from tests.support.toys import LETTERS, toy_model

NETWORK = toy_model().network


@pytest.mark.parametrize(
    ("place", "expected"),
    [
        ({"step": "embed.position"}, NETWORK.position_table.weight),
        ({"step": "embed.token", "ids": [7, 2]}, NETWORK.token_table.weight[[7, 2]]),
        ({"step": "mlp.norm", "layer": 2}, NETWORK.blocks[2].mlp_norm.weight[None]),
        ({"step": "mlp.out", "layer": 1}, NETWORK.blocks[1].mlp_down.linear.weight),
        ({"step": "attn.v", "layer": 0}, NETWORK.blocks[0].qkv.linear.weight[48:]),
        ({"step": "attn.k", "layer": 1, "head": 2}, NETWORK.blocks[1].qkv.linear.weight[36:42]),
        ({"step": "logits"}, NETWORK.token_table.weight),
    ],
    ids=lambda value: value["step"] if isinstance(value, dict) else "",
)
def test_a_steps_weights_are_the_models_own(place, expected, toy_server):
    assert torch.equal(toy_server.tensors("/api/weights", model="toy", **place)["values"], expected)


def test_a_large_matrix_is_sampled_evenly(toy_server):
    reply = toy_server.tensors("/api/weights", model="toy", step="mlp.up", layer=0, fit=[10, 9])
    assert (reply["shape"].tolist(), reply["stride"].tolist()) == ([40, 24], [4, 3])
    assert torch.equal(reply["values"], NETWORK.blocks[0].mlp_up.weight[::4, ::3])


def test_a_rows_neighbours_are_the_other_rows_of_highest_cosine(toy_server):
    found = toy_server.json("/api/neighbours", model="toy", step="embed.token", id=5)["neighbours"]
    table = NETWORK.token_table.weight
    cosines, ids = (each[1:] for each in torch.cosine_similarity(table, table[5]).topk(9))
    assert [each["text"] for each in found] == [LETTERS[index] for index in ids]
    assert [each["cosine"] for each in found] == pytest.approx(cosines.tolist(), abs=1e-6)


def test_positions_have_no_text(toy_server):
    reply = toy_server.json("/api/neighbours", model="toy", step="embed.position", id=31)
    assert {each["text"] for each in reply["neighbours"]} == {None}


@pytest.mark.parametrize(("token", "first"), [(0, 0), (12, 8), (29, 21)])
def test_the_vocabulary_is_shown_around_a_token_and_stops_at_its_ends(token, first, toy_server):
    found = toy_server.json("/api/neighbours", model="toy", step="tokenize", id=token)["neighbours"]
    assert "".join(each["text"] for each in found) == LETTERS[first : first + 9]
