"""The listing, and what is passed into it."""

import copy
import math
from types import SimpleNamespace

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from gptwalk.model.attention import attention
from gptwalk.model.parts.dropout import dropout
from gptwalk.model.training import start
from gptwalk.model.training.muon import Muon, orthogonalise
from gptwalk.model.training.optimiser import Optimiser, rate_share
from gptwalk.model.training.precision import pick_precision
from gptwalk.model.training.predictor import Predictor, banded_attention
from gptwalk.model.training.presets import PRESETS
from gptwalk.model.training.step import train_step
from tests.support.training import TINY, same_weights

VOCAB = 11
BATCH = torch.randint(VOCAB, (4, 17), generator=torch.Generator().manual_seed(0))


def test_a_step_lowers_the_loss_on_its_batch_and_clears_the_gradients():
    network = start.fresh(TINY, VOCAB)
    optimiser = Optimiser(network, TINY)
    optimiser.set_rate(0.1)
    before, after = (train_step(BATCH, Predictor(network), optimiser) for _ in range(2))
    assert after < before
    assert all(weight.grad is None for weight in network.parameters())


def test_the_adamw_recipe_equals_a_loop_written_the_usual_way():
    recipe = TINY.changed(optimiser="adamw", weight_decay=0.1, clip=0.05, start="gpt2")
    ours = start.fresh(recipe, VOCAB)
    theirs, optimiser = copy.deepcopy(ours), Optimiser(ours, recipe)
    groups = [{"params": [w], "weight_decay": 0.1 * (w.ndim == 2)} for w in theirs.parameters()]
    adamw = torch.optim.AdamW(groups, recipe.learning_rate, (recipe.beta1, recipe.beta2))
    for _ in range(5):
        loss = train_step(BATCH, Predictor(ours), optimiser)
        logits = theirs(BATCH[:, :-1], torch.arange(16)[None], attention)
        expected = torch.nn.functional.cross_entropy(logits.mT, BATCH[:, 1:])
        adamw.zero_grad()
        expected.backward()
        torch.nn.utils.clip_grad_norm_(theirs.parameters(), 0.05)
        adamw.step()
        torch.testing.assert_close(loss, expected)
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict(), atol=1e-4, rtol=0)


@pytest.mark.parametrize("shape", [(8, 24), (24, 8)])
def test_orthogonalising_keeps_the_directions_and_levels_their_strengths(shape):
    matrices = torch.randn(3, *shape, generator=torch.Generator().manual_seed(0)) * 50
    left, _, right = torch.linalg.svd(matrices, full_matrices=False)
    inner = left.mT @ orthogonalise(matrices) @ right.mT
    strengths = inner.diagonal(dim1=1, dim2=2)
    torch.testing.assert_close(inner, strengths.diag_embed(), atol=1e-4, rtol=0)
    assert 0.65 < strengths.min() <= strengths.max() < 1.25


def test_muon_moves_weights_as_torchs_own_does():
    torch.manual_seed(0)
    ours = [torch.randn(shape) for shape in [(24, 8), (8, 24), (24, 8)]]
    theirs = copy.deepcopy(ours)
    settings = {"lr": 0.1, "momentum": 0.9, "weight_decay": 0.2}
    optimisers = Muon(ours, **settings, dtype=torch.float32), torch.optim.Muon(theirs, **settings)
    for _ in range(3):
        for one, other in zip(ours, theirs, strict=True):
            one.grad = torch.randn_like(one)
            other.grad = one.grad.clone()
        for optimiser in optimisers:
            optimiser.step()
    torch.testing.assert_close(ours, theirs, atol=0.01, rtol=0)  # theirs rounds to bfloat16


@pytest.mark.parametrize("step", [0, 50, 99, 100, 101, 700, 1999])
def test_the_baseline_follows_nanogpts_schedule(step):
    cosine = 1e-4 + 9e-4 * (1 + math.cos(math.pi * (step - 100) / 1900)) / 2
    expected = 1e-3 * (step + 1) / 101 if step < 100 else cosine
    assert 1e-3 * rate_share(PRESETS["nanogpt-cpu"], step, step / 2000) == pytest.approx(expected)


def test_the_linear_schedule_rises_holds_and_falls_to_nothing():
    recipe = TINY.changed(warmup=9)
    shares = [rate_share(recipe, step, step / 100) for step in (0, 4, 9, 30, 65, 100)]
    assert shares == pytest.approx([0.1, 0.5, 1, 1, 0.5, 0])


@given(st.sampled_from([1, 2, 127, 128, 129, 300]))
def test_banded_attention_and_its_gradients_equal_the_listings(length):
    torch.manual_seed(length)
    qkv = torch.randn(3, 2, 2, length, 4, requires_grad=True)
    block = SimpleNamespace(index=0, scale=0.5)
    results = [attend(block, *qkv) for attend in (banded_attention, attention)]
    torch.testing.assert_close(*results)
    torch.testing.assert_close(*(torch.autograd.grad(r.square().sum(), qkv) for r in results))


def test_dropout_drops_its_share_and_keeps_the_mean():
    torch.manual_seed(0)
    ones = torch.ones(301, 333)
    dropped = dropout(ones, 0.2, training=True)
    assert dropped.unique().tolist() == [0, 1.25]
    for lane in range(4):  # each quarter of a random number must be as fair as the others
        assert dropped.flatten()[lane::4].mean() == pytest.approx(1, abs=0.015)
    assert torch.equal(dropout(ones, 0.2, training=False), ones)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_mixed_precision_gives_nearly_the_gradients_of_float32(device, dtype):
    gradients = []
    for each in (torch.float32, dtype):
        network = start.fresh(TINY, VOCAB).to(device)
        optimiser = Optimiser(network, TINY, each)
        keeping = SimpleNamespace(step=optimiser.step, zero_grad=lambda: None)
        train_step(BATCH.to(device), Predictor(network, each, optimiser.scaler), keeping)
        gradients.append(torch.cat([weight.grad.flatten() for weight in network.parameters()]))
    exact, mixed = gradients
    assert 0 < (mixed - exact).norm() / exact.norm() < 0.03


def test_a_float16_step_that_overflows_is_left_out(device):
    network = start.fresh(TINY, VOCAB).to(device)
    before, optimiser = copy.deepcopy(network), Optimiser(network, TINY, torch.float16)
    optimiser.scaler = torch.amp.GradScaler(device, init_scale=2.0**60)
    train_step(BATCH.to(device), Predictor(network, torch.float16, optimiser.scaler), optimiser)
    assert same_weights(network, before)
    assert optimiser.scaler.get_scale() == 2.0**59


@pytest.mark.parametrize(
    ("device_type", "native", "expected"),
    [
        ("cpu", True, torch.bfloat16),
        ("cpu", False, torch.float32),
        ("cuda", True, torch.bfloat16),
        ("cuda", False, torch.float16),
        ("mps", True, torch.float32),
    ],
)
def test_bfloat16_is_chosen_only_where_the_hardware_has_it(
    monkeypatch, device_type, native, expected
):
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: native)
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda including_emulation: native)
    assert pick_precision("auto", torch.device(device_type)) == expected
