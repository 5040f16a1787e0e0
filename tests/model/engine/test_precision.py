"""Swapped-in matrix products: float32 stays exact, and lower precision stays faithful."""

import gc
import os
import subprocess
import sys
import weakref
from copy import deepcopy
from pydoc_data.topics import topics

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn.functional import linear

from gptwalk.model.engine.bytewise import ByteLinear, rooms_for
from gptwalk.model.engine.engine import Engine
from gptwalk.model.engine.int8 import Int8Linear
from gptwalk.model.engine.linears import TiledLinear, accelerated
from gptwalk.model.engine.precision import fast_engine, halved
from gptwalk.model.engine.requests import Request
from gptwalk.model.parts.settings import Settings
from tests.support.engines import decoded_logits
from tests.support.toys import TOYS, letters, plain_logits, toy_model

MOST_KL = 0.015


def decoded_kl(model, engine, ids):
    """Mean KL from float32 over the whole vocabulary, as `engine` reads `ids` one at a time."""
    exact, rough = (
        plain_logits(model, ids).log_softmax(1),
        decoded_logits(engine, ids).log_softmax(1),
    )
    return float((exact.exp() * (exact - rough)).sum(1).mean())


@pytest.fixture(scope="module")
def fast_gpt2(gpt2):
    return fast_engine(gpt2)


@pytest.mark.parametrize("length", [1, 2, 100])
def test_packed_products_equal_the_plain_ones_and_keep_the_weights(length):
    model = toy_model(context=100, width=128, mlp_width=256)
    packed, ids = accelerated(deepcopy(model)), model.encode(letters(length))
    assert torch.allclose(plain_logits(packed, ids), plain_logits(model, ids), atol=1e-3)
    kept = {name: weight.to_dense() for name, weight in packed.network.named_parameters()}
    torch.testing.assert_close(kept, dict(model.network.named_parameters()), rtol=0, atol=0)


def test_the_tiles_take_the_place_of_the_plain_matrices():
    model = toy_model()
    plain = weakref.ref(model.network.blocks[0].mlp_up.weight.untyped_storage())
    model = accelerated(model)
    gc.collect()
    assert plain() is None
    assert model.network.unembed.weight.layout == torch.strided


@pytest.mark.parametrize("sizes", [(1, 1), (7, 64), (768, 1000)])
@pytest.mark.parametrize("rows", [(), (1,), (1, 1), (1, 0), (1, 2), (2, 1), (2, 3)])
def test_a_packed_product_takes_any_shape(rows, sizes):
    plain, x = (
        torch.nn.Linear(*sizes).requires_grad_(False),
        torch.rand(*rows, sizes[0] * 2)[..., ::2],
    )
    torch.testing.assert_close(TiledLinear(plain.weight, plain.bias)(x), plain(x))


@given(inputs=st.integers(1, 200), outputs=st.integers(1, 900), has_bias=st.booleans())
def test_a_product_in_bytes_errs_by_at_most_half_a_step_for_each_weight(inputs, outputs, has_bias):
    dice = torch.Generator().manual_seed(inputs)
    weight, x = (
        torch.rand(outputs, inputs, generator=dice),
        torch.randn(1, 1, inputs, generator=dice),
    )
    bias = torch.arange(float(outputs)) if has_bias else None
    error = ByteLinear(weight, bias, *rooms_for([weight]))(x) - linear(x, weight, bias)
    assert error.shape == (1, 1, outputs)
    assert error.abs().max() <= x.abs().sum() / 255 / 2 + 1e-3


def test_gpt2_in_int8_stays_within_the_bar_as_it_decodes(gpt2, fast_gpt2):
    assert 0 < decoded_kl(gpt2, fast_gpt2, gpt2.encode(topics["types"])[:128]) <= MOST_KL


def test_the_bundled_model_in_int8_stays_within_the_bar(shakespeare):
    ids = shakespeare.encode("KING:\nWhat news, my lord? The night is long, and I would sleep.\n")
    assert 0 < decoded_kl(shakespeare, fast_engine(shakespeare), ids) <= MOST_KL


@pytest.mark.parametrize("toy", TOYS)
def test_every_architecture_runs_in_int8_and_in_float16_and_is_left_as_it_was(toy):
    model = TOYS[toy]()
    ids = model.encode(letters(32))
    before = plain_logits(model, ids)
    for engine in (fast_engine(model), Engine(halved(model))):
        assert decoded_kl(model, engine, ids) <= MOST_KL
        assert len(engine.complete(Request(letters(70), 5))[0].text) == 5
    assert torch.equal(plain_logits(model, ids), before)


def test_a_chunk_that_needs_no_logits_passes_through_int8(gpt2, fast_gpt2):
    ids = gpt2.encode("one two three four five six " * 50)[:298]
    assert fast_gpt2.complete(Request(ids, 2, Settings(0)))[0].text == " five six"


@pytest.mark.parametrize("inputs", [5, 96, 768])
def test_an_int8_row_is_close_and_ignores_its_neighbours(inputs):
    generator = torch.Generator().manual_seed(0)
    weight, x = (torch.randn(n, inputs, generator=generator) for n in (40, 3))
    weight[7], x[1], x[2] = 0, 1e6, 0
    bias = torch.arange(40.0)
    product = Int8Linear(weight, bias)
    assert torch.allclose(product(x)[0], product(x[:1])[0], atol=1e-4)
    assert torch.allclose(product(x)[::2], linear(x, weight, bias)[::2], atol=0.05 * inputs**0.5)


@pytest.mark.slow
def test_int8_gives_torch_its_threads_back_and_leaves_no_telemetry_files(tmp_path):
    script = """
import torch
from gptwalk.model.engine.precision import fast_engine
from gptwalk.model.engine.requests import Request
from tests.support.engines import decoded_logits
from tests.support.toys import toy_model
torch.set_num_threads(2)
engine = fast_engine(toy_model())
engine.model.network.final_norm.register_forward_hook(lambda *_: print(torch.get_num_threads()))
engine.complete(Request("a", 1))
print(torch.get_num_threads())
"""
    env = {name: value for name, value in os.environ.items() if not name.startswith("ORT_")}
    env |= {"HOME": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path)}
    result = subprocess.run([sys.executable, "-c", script], env=env, capture_output=True, text=True)
    assert result.stdout.split() == ["1", "2"], result.stderr
    assert not list(tmp_path.iterdir())
