"""The solutions that students are marked against equal torch's and transformers' own."""

import torch
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from torch import nn
from torch.nn import functional
from torch.testing import assert_close
from transformers import TemperatureLogitsWarper, TopKLogitsWarper, TopPLogitsWarper

from gptwalk.model.exercises import solved
from gptwalk.model.exercises.comparing import arrangements

SIZE = st.integers(1, 6)
SIZES = st.tuples(SIZE, SIZE, SIZE, SIZE)
seeded = settings(derandomize=True, deadline=None, max_examples=30)


def random(*shape):
    return torch.randn(shape, dtype=torch.float64)


@seeded
@given(SIZES)
def test_attention_and_its_mask_are_torchs(sizes):
    torch.manual_seed(0)
    q, k, v = random(3, *sizes)
    fused = functional.scaled_dot_product_attention(q, k, v, is_causal=True)
    assert_close(solved.attention(q, k, v), fused)
    mask = nn.Transformer.generate_square_subsequent_mask(sizes[2])
    assert_close(solved.causal_mask(q @ k.mT), q @ k.mT + mask)


@seeded
@given(SIZES)
def test_the_heads_and_the_block_are_torchs_encoder_layer(sizes):
    torch.manual_seed(0)
    B, H, T, D = sizes
    options = {"dropout": 0, "batch_first": True, "norm_first": True, "dtype": torch.float64}
    layer, x = nn.TransformerEncoderLayer(H * D, H, 7, **options), random(B, T, H * D)
    for weight in layer.parameters():
        nn.init.normal_(weight)
    theirs = layer.self_attn
    mask = nn.Transformer.generate_square_subsequent_mask(T, dtype=torch.float64)

    def attend(x):
        q, k, v = functional.linear(x, theirs.in_proj_weight, theirs.in_proj_bias).chunk(3, -1)
        return theirs.out_proj(solved.many_heads(q, k, v, H))

    assert_close(attend(x), theirs(x, x, x, attn_mask=mask)[0])
    mlp = nn.Sequential(layer.linear1, nn.ReLU(), layer.linear2)
    assert_close(solved.block(x, layer.norm1, attend, layer.norm2, mlp), layer(x, mask))


@seeded
@given(SIZES)
def test_the_norm_and_the_loss_are_torchs(sizes):
    torch.manual_seed(0)
    B, _, T, C = sizes
    x, (gain, bias), ids = random(B, T + 1, C), random(2, C), torch.randint(C, (B, T + 1))
    assert_close(solved.layer_norm(x, gain, bias), functional.layer_norm(x, (C,), gain, bias))
    assert_close(solved.next_token_loss(x, ids), functional.cross_entropy(x[:, :-1].mT, ids[:, 1:]))


@seeded
@given(st.floats(0.2, 3), st.integers(1, 20), st.floats(0.01, 1))
def test_sampling_is_that_of_transformers(temperature, top_k, top_p):
    torch.manual_seed(0)
    scores = logits = random(4, 20)
    for warp in (
        TemperatureLogitsWarper(temperature),
        TopKLogitsWarper(top_k),
        TopPLogitsWarper(top_p),
    ):
        scores = warp(None, scores)
    assert_close(solved.chances(logits, temperature, top_k, top_p), scores.softmax(-1))


@seeded
@given(st.permutations(range(4)), st.integers(0, 2))
def test_a_value_is_recognised_with_its_axes_reordered_and_merged(order, first):
    value = torch.arange(210).view(2, 3, 5, 7)
    assume(order[first] < order[first + 1])  # the other way round has the same shape
    theirs = value.permute(order).flatten(first, first + 1)
    assert any(each.equal(value) for each in arrangements(theirs, value.shape))
