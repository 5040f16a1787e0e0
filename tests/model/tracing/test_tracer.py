from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from torch.testing import assert_close

from gptwalk.model.parts.settings import Settings
from gptwalk.model.sampling import generate
from gptwalk.model.tracing.edits import Edit
from gptwalk.model.tracing.listing import HookPoint
from gptwalk.model.tracing.recorder import BAND
from gptwalk.model.tracing.tensor_cache import TensorCache
from gptwalk.model.tracing.tracer import Tracer
from tests.support.toys import TOYS, letters, plain_logits, toy_model

each_toy = pytest.mark.parametrize("make", TOYS.values(), ids=TOYS)
WHOLE, REPLAYED = 2**40, 0  # values of `whole_below`


def assert_same_pass(one, other, tolerance):
    for point in one.program.inputs:
        if point.step in one.program.forward_steps:
            values = one.forward.value(point), other.forward.value(point)
            assert_close(*values, atol=tolerance, rtol=tolerance, msg=lambda m, s=point: f"{s} {m}")


@each_toy
def test_traced_logits_equal_plain_ones_bit_for_bit(make, device):
    model = make(device)
    ids = model.encode(letters(20))
    trace = Tracer(model).trace(ids)
    assert torch.equal(trace.tensor("logits"), plain_logits(model, ids))
    assert torch.equal(trace.tensor("logits", rows=slice(19, 20))[0], model.next_logits(ids))


@each_toy
def test_round_after_round_draws_what_the_plain_loop_writes_even_past_the_context(make, device):
    model, settings = make(device), Settings(1.5, top_k=20, top_p=0.95, seed=7)
    tracer, prompt, generated = Tracer(model), letters(26), []
    for _ in range(12):
        trace = tracer.trace(prompt, settings=settings, generated=generated)
        generated.append(trace.around["sample.draw"])
    assert prompt + model.decode(generated) == generate(model, prompt, 12, settings)
    assert list(trace.forward.window) == trace.ids[-32:] != trace.ids


@pytest.mark.parametrize("length", [1, BAND, 2 * BAND + 1])
@pytest.mark.parametrize(
    "edits",
    [
        [],
        [
            Edit("zero", "attn.mix", 1, 2),
            Edit("zero", "embed.position"),
            Edit("zero", "mlp.out", 0),
        ],
    ],
    ids=["plain", "edited"],
)
def test_replaying_a_block_equals_capturing_the_whole_pass(length, edits, device):
    model = toy_model(device, context=3 * BAND)
    whole, replayed = (
        Tracer(model, whole_below=limit).trace(letters(length), edits)
        for limit in (WHOLE, REPLAYED)
    )
    assert_same_pass(whole, replayed, 1e-5)
    assert_close(replayed.tensor("logits"), whole.tensor("logits"))


def test_replay_equals_the_whole_capture_in_gpt2(gpt2):
    prompt = list(range(1000, 1000 + BAND + 30))
    traces = (Tracer(gpt2, whole_below=limit).trace(prompt) for limit in (WHOLE, REPLAYED))
    assert_same_pass(*traces, 1e-3)


def test_a_long_pass_keeps_no_attention_and_runs_one_block_when_asked():
    blocks_run, cache, model = [], TensorCache(), toy_model(context=500)
    for block in model.network.blocks:
        block.qkv.register_forward_hook(lambda *_: blocks_run.append(None))
    tracer = Tracer(model, cache, 2**20)
    trace = tracer.trace(letters(500))
    assert len(blocks_run) == 3
    assert cache.used < 2 * 500 * 500 * 4  # less than two of its heads' attention
    trace.tensor("mlp.residual", 2)
    assert len(blocks_run) == 3
    trace.tensor("attn.weights", 2, 0)
    tracer.trace(letters(500), settings=Settings(0.5, seed=9)).tensor("mlp.hidden", 2)
    assert len(blocks_run) == 4


def test_a_cache_too_small_for_anything_changes_no_value():
    model = toy_model()
    assert_same_pass(Tracer(model).trace("abc"), Tracer(model, TensorCache(1)).trace("abc"), 0)


def test_models_that_share_a_cache_keep_their_own_values():
    cache, models = TensorCache(), [toy_model(seed=seed) for seed in (0, 1)]
    for model in models:
        logits = Tracer(model, cache).trace([1, 2, 3]).tensor("logits")
        assert torch.equal(logits, plain_logits(model, [1, 2, 3]))


def test_passes_on_different_threads_never_meet():
    model = toy_model()
    asks = [(letters(9, n), [Edit("zero", "attn.v", n % 3, n % 4)] * (n % 2)) for n in range(48)]

    def stream(tracer, ask):
        return tracer.trace(*ask).forward.value(HookPoint("mlp.residual", 2))

    shared = Tracer(model)
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(lambda ask: stream(shared, ask), asks))
    assert_close(together, [stream(Tracer(model), ask) for ask in asks])


def test_an_abandoned_pass_leaves_nothing_half_done():
    cache, patience = TensorCache(), ["one block"]
    with pytest.raises(IndexError, match="pop from empty list"):
        Tracer(toy_model(), cache, pause=patience.pop).trace("abc")
    assert cache.used == 0


def test_without_a_head_all_heads_lie_side_by_side():
    trace = Tracer(toy_model()).trace("abcde")
    heads = [trace.tensor("attn.q", 1, head) for head in range(4)]
    assert torch.equal(trace.tensor("attn.q", 1), torch.cat(heads, dim=1))
