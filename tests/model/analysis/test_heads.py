import pytest
import torch
from torch.testing import assert_close

from gptwalk.model.analysis.heads import mean_attention, thumbnails
from gptwalk.model.tracing.tracer import Tracer
from tests.support.toys import letters, toy_model


@pytest.mark.parametrize("skip_first", [False, True])
@pytest.mark.parametrize(
    ("length", "size", "stride"), [(1, 8, 1), (8, 8, 1), (30, 8, 4), (9, 1, 9)]
)
def test_a_thumbnails_cell_is_the_largest_weight_that_it_covers(length, size, stride, skip_first):
    trace = Tracer(toy_model()).trace(letters(length))
    small = thumbnails(trace.forward, 1, size, skip_first)
    for head in range(4):
        weights = trace.tensor("attn.weights", 1, head).clone()
        weights[:, 0] *= not skip_first
        blocks = [band.split(stride, dim=1) for band in weights.split(stride)]
        assert small[head].tolist() == [[block.max().item() for block in band] for band in blocks]
    assert_close(trace.tensor("attn.weights", 1, 0).sum(1), torch.ones(length))


def test_mean_attention_weighs_every_head_of_every_layer_alike():
    trace = Tracer(toy_model(), whole_below=0).trace(letters(9))
    heads = [trace.tensor("attn.weights", layer, head) for layer in range(3) for head in range(4)]
    assert_close(mean_attention(trace.forward), sum(heads) / 12)
