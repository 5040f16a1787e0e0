from types import SimpleNamespace

import pytest
import torch
from torch.testing import assert_close

from gptwalk.model.attention import attention, fused_attention

BLOCK = SimpleNamespace(index=0, scale=0.3)


def qkv(length, device="cpu"):
    generator = torch.Generator().manual_seed(length)
    return torch.randn(3, 2, 4, length, 8, generator=generator).to(device)


def test_each_token_averages_the_values_up_to_itself_by_exp_of_their_scores():
    q, k, v = qkv(5)
    mixed = attention(BLOCK, q, k, v)
    for row in range(5):
        shares = [(q[1, 2, row].dot(k[1, 2, col]) * 0.3).exp() for col in range(row + 1)]
        expected = sum(share * v[1, 2, col] for col, share in enumerate(shares)) / sum(shares)
        assert_close(mixed[1, 2, row], expected)


@pytest.mark.parametrize("length", [1, 2, 37])
def test_fused_equals_spelled_out(length, device):
    q, k, v = qkv(length, device)
    assert_close(fused_attention(BLOCK, q, k, v), attention(BLOCK, q, k, v))


@pytest.mark.parametrize("attend", [attention, fused_attention])
@pytest.mark.parametrize("new", [1, 2, 11])
def test_queries_after_a_cached_prefix_get_the_last_rows_of_the_whole(attend, new, device):
    q, k, v = qkv(12, device)
    assert_close(attend(BLOCK, q[:, :, -new:], k, v), attention(BLOCK, q, k, v)[:, :, -new:])
