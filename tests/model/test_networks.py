import pytest
import torch
from torch.testing import assert_close

from gptwalk import lab
from gptwalk.model.assembly.networks import predicting
from gptwalk.model.attention import attention, fused_attention
from gptwalk.model.loading import load
from tests.support.toys import (
    TOYS,
    letters,
    plain_logits,
    save_as_hugging_face,
    toy_bigram,
    toy_model,
)

each_toy = pytest.mark.parametrize("make", TOYS.values(), ids=TOYS)


@each_toy
def test_a_token_changes_no_prediction_before_it(make):
    model = make()
    one, other = (plain_logits(model, model.encode(text)) for text in ("abcdef", "abczef"))
    assert torch.equal(one[:3], other[:3])
    assert not torch.allclose(one[3], other[3])


@each_toy
def test_a_pass_with_fused_attention_equals_one_spelled_out(make, device):
    model = make(device)
    ids = model.encode(letters(32))
    fused = model.network(*model.inputs(ids), fused_attention)[0].cpu()
    assert_close(fused, plain_logits(model, ids), atol=1e-4, rtol=0)


@each_toy
def test_predicting_at_some_rows_gives_those_rows_and_leaves_the_network_alone(make):
    model = make()
    ids = model.encode(letters(9))
    some = predicting(model.network, slice(3, 5))(*model.inputs(ids), attention)[0]
    assert_close(some, plain_logits(model, ids)[3:5])
    assert_close(model.next_logits(ids), plain_logits(model, ids)[8])


def test_sequences_in_a_batch_do_not_see_each_other():
    model = toy_model()
    batch = [model.encode(letters(7, seed)) for seed in range(3)]
    together = model.network(torch.tensor(batch), torch.arange(7)[None], attention)
    assert_close(together, torch.stack([plain_logits(model, ids) for ids in batch]))


def test_a_bigrams_prediction_is_the_last_tokens_row():
    model = toy_bigram()
    assert torch.equal(model.next_logits([4, 9, 7]), model.network.next_table.weight[7])


def test_a_tied_table_is_counted_once(gpt2, reference_gpt2):
    assert gpt2.parameter_count == reference_gpt2.num_parameters() == 124_439_808


def test_calling_a_model_on_ids_gives_the_logits_of_transformers(tmp_path):
    reference, ids = save_as_hugging_face(tmp_path), torch.arange(24).view(2, 12)
    model = load(str(tmp_path), "cpu")
    for logits in (model(ids), model.network(ids), lab.load(tmp_path, "cpu")(ids)):
        assert torch.allclose(logits, reference(ids).logits, atol=1e-4)


@pytest.mark.parametrize("name", TOYS)
def test_every_listing_runs_on_ids_alone(name):
    model = TOYS[name]()
    logits = model.network(torch.tensor([[3, 1, 4]]))
    assert torch.allclose(logits[0, -1], model.next_logits([3, 1, 4]), atol=1e-5)
