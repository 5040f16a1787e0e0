"""The lesson on the KV cache, against the plain loop, torch's counter and `transformers`."""

from copy import deepcopy

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.utils.flop_counter import FlopCounterMode

from gptwalk.model.base.errors import UserError
from gptwalk.model.engine.linears import accelerated
from gptwalk.model.lessons.lesson import Desk
from gptwalk.model.lessons.lessons import give
from gptwalk.model.loading import load
from gptwalk.model.parts.settings import Settings
from gptwalk.model.sampling import generate
from gptwalk.model.tracing.tracer import Tracer
from tests.support.toys import TOYS, letters, save_as_hugging_face, save_llama, toy_model


def found(model, prompt, **inputs):
    return give("growing", Desk(Tracer(accelerated(deepcopy(model))), prompt, **inputs)).found


@pytest.mark.parametrize("toy", ["toy", "toy-llama", "toy-post-norm"])
@settings(max_examples=10)
@given(length=st.integers(2, 31), number=st.integers(2, 12), seed=st.integers(0, 99))
def test_it_writes_what_the_plain_loop_writes_with_the_traced_attention(toy, length, number, seed):
    model, text, sampler = TOYS[toy](), letters(length, seed), Settings(1.5, seed=seed)
    inputs = {"generated": model.encode(text[1:]), "numbers": [number], "layer": 1, "head": 3}
    result = found(model, text[0], settings=sampler, **inputs)
    assert result.number == min(number, 33 - length)
    *read, written = model.encode(generate(model, text, result.number, sampler))
    assert ([each.id for each in result.tokens], result.written.id) == (read[-16:], written)
    assert (result.plain.rows, result.cached.rows) == (len(read), 1)
    weights = Tracer(model).trace(read).tensor("attn.weights", 1, 3)[-1, -16:]
    assert result.weights == pytest.approx(weights.tolist(), abs=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize(("save", "copies"), [(save_as_hugging_face, 1), (save_llama, 3)])
def test_the_work_and_the_bytes_are_those_of_transformers(tmp_path, save, copies):
    theirs = save(tmp_path)
    theirs.set_attn_implementation("eager")
    result = found(load(str(tmp_path), "cpu"), [5, 9, 14, 7, 21], layer=1)
    ids = torch.tensor([[each.id for each in result.tokens]])

    def multiplications(ids, **more):
        with FlopCounterMode(display=False) as counter:
            theirs(ids, logits_to_keep=1, **more)
        counts = counter.get_flop_counts()
        # It makes its rotary angles with a product, where our listing has none.
        angles = sum(sum(v.values()) for k, v in counts.items() if k.endswith("rotary_emb"))
        return (counter.get_total_flops() - angles) // 2

    cache = theirs(ids[:, :-1], use_cache=True).past_key_values
    assert result.plain.multiplications == multiplications(ids)
    assert result.cached.multiplications == multiplications(ids[:, -1:], cache=cache)
    held = sum(layer.keys.nbytes + layer.values.nbytes for layer in cache.layers)
    assert (result.shared_bytes, result.cached.bytes) == (held, held * copies)
    for ours, kept in [
        (result.keys, cache.layers[1].keys),
        (result.values, cache.layers[1].values),
    ]:
        assert torch.allclose(torch.tensor(ours), kept[0, 0], atol=1e-4)


def test_it_gives_way_in_every_block():
    pauses = []
    found(toy_model(), "abc", pause=lambda: pauses.append(1))
    assert len(pauses) >= 3 * 3  # blocks, times passes


def test_a_full_window_is_refused_with_the_reason():
    with pytest.raises(UserError, match="under 32 tokens"):
        found(toy_model(), letters(32))
