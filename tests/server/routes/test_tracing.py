import inspect
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.testing import assert_close

from gptwalk.model import gpt
from gptwalk.model.parts.settings import Settings
from gptwalk.model.sampling import generate
from gptwalk.model.tracing.tracer import Tracer
from tests.support.toys import TOYS, letters, plain_logits, toy_model

PACKAGE = Path(inspect.getfile(gpt)).parents[1]
ASK = {"model": "toy", "prompt": letters(20)}


@pytest.mark.parametrize("model", ["toy", "toy-bigram"])
def test_the_listings_are_the_source_and_each_step_is_on_the_line_that_assigns_it(
    model, toy_server
):
    trace, shown = toy_server.json("/api/trace", model=model, prompt="abc"), {}
    for listing in trace["listings"]:
        source = (PACKAGE / listing["file"]).read_text(encoding="utf-8").splitlines()
        lines = {n["number"]: "".join(text for _, text in n["spans"]) for n in listing["lines"]}
        first, *body = lines
        indent = source[first - 1].index(f"def {listing['name']}(")
        assert [lines[n] for n in body] == [
            each[indent:] for each in source[body[0] - 1 : body[-1]]
        ]
        assert lines[body[-1]].startswith("    return ")
        shown[listing["name"]] = lines
    for step in trace["steps"]:
        targets = shown[step["listing"]][step["line"]].partition(" = ")[0]
        assert step["variable"] in targets.strip().split(", ")


@pytest.mark.parametrize("name", TOYS)
def test_a_trace_describes_the_model_and_the_prompt(name, toy_server):
    model, trace = TOYS[name](), toy_server.json("/api/trace", model=name, prompt="é a🙂")
    assert trace["parameters"] == sum(each.numel() for each in model.network.parameters())
    assert [token["text"] for token in trace["tokens"]] == list("é a🙂")
    assert trace == toy_server.json("/api/trace", model=name, prompt=model.encode("é a🙂"))


def test_the_drawn_tokens_are_those_of_the_plain_loop(toy_server):
    generated, sampling = [], {"temperature": 1.7, "top_k": 9, "top_p": 0.9, "seed": 3}
    for _ in range(16):
        trace = toy_server.json("/api/trace", **ASK, **sampling, generated=generated)
        generated.append(trace["draw"]["chosen"]["token"]["id"])
    assert trace["text"] == generate(toy_model(), ASK["prompt"], 15, Settings(**sampling))
    assert trace["cropped"] == 20 + 15 - 32


def test_an_overlong_prompt_keeps_its_tokens_and_the_pass_reads_its_end(toy_server):
    prompt = letters(50)
    trace = toy_server.json("/api/trace", model="toy", prompt=prompt)
    assert (len(trace["tokens"]), trace["cropped"], trace["text"]) == (50, 18, prompt)
    logits = toy_server.tensor(model="toy", prompt=prompt, step="logits")
    assert_close(logits, plain_logits(toy_model(), toy_model().encode(prompt[18:])))


@st.composite
def bounds(draw, size):
    start = draw(st.integers(0, size - 1))
    return [start, draw(st.integers(start + 1, size))]


@given(data=st.data())
def test_any_window_of_any_step_is_that_part_of_the_whole(toy_server, data):
    trace = Tracer(toy_model()).trace(ASK["prompt"])
    step = data.draw(st.sampled_from(list(trace.program.steps)))
    ask = {**ASK, "step": step, "layer": 1, "head": 2}
    whole = toy_server.tensor(**ask)
    assert_close(whole, trace.tensor(step, 1, 2), atol=1e-4, rtol=1e-5)
    rows, cols = (data.draw(bounds(size)) for size in whole.shape)
    part = whole[slice(*rows), slice(*cols)]
    assert_close(toy_server.tensor(**ask, rows=rows, cols=cols), part)
    fit = data.draw(st.tuples(st.integers(1, 9), st.integers(1, 9)))
    small = toy_server.tensors("/api/tensor", **ask, rows=rows, cols=cols, fit=fit)
    assert all(size <= most for size, most in zip(small["values"].shape, fit, strict=True))
    assert_close(small["values"], part.flatten()[small["where"]] if "where" in small else part)


def test_a_window_holds_at_most_two_to_the_twentieth_values(server):
    ask = {"model": "gpt2", "prompt": list(range(32)), "step": "logits"}
    assert server.tensor(**ask, cols=[0, 2**15]).numel() == 2**20
    error = server.post("/api/tensor", **ask, cols=[0, 2**15 + 1]).json()["error"]
    assert error["code"] == "window_too_large"
    assert "32 × 32,769" in error["message"]
    assert server.tensor(**ask, fit=[32, 100]).shape == (32, 100)


def test_an_edit_never_reaches_the_requests_around_it(toy_server):
    model, asks = toy_model(), [(letters(12, seed), on) for seed in range(12) for on in (1, 0, 1)]

    def logits(ask):
        edits = [{"op": "zero", "step": "mlp.out"}] * ask[1]
        return toy_server.tensor(model="toy", prompt=ask[0], edits=edits, step="logits")

    with ThreadPoolExecutor(6) as pool:
        for (prompt, edited), found in zip(asks, pool.map(logits, asks), strict=True):
            plain = plain_logits(model, model.encode(prompt))
            assert torch.allclose(found, plain, atol=1e-4) != bool(edited)


def test_predictions_are_the_softmax_of_the_logits_at_the_row(toy_server):
    reply = toy_server.json("/api/predictions", **ASK, row=7, rows=[3, 6])
    probs = toy_server.tensor(**ASK, step="logits").softmax(1)
    best = probs[7].topk(8)
    assert [each["token"]["id"] for each in reply["candidates"]] == best.indices.tolist()
    assert_close(torch.tensor([each["probability"] for each in reply["candidates"]]), best.values)
    assert [each["best"]["id"] for each in reply["positions"]] == probs[3:6].argmax(1).tolist()


def test_thumbnails_and_mean_attention_are_made_of_the_heads_weights(toy_server):
    layers = [toy_server.tensors("/api/heads", **ASK, layer=n)["values"] for n in range(3)]
    assert torch.equal(layers[1][2], toy_server.tensor(**ASK, step="attn.weights", layer=1, head=2))
    attended = toy_server.tensors("/api/attended", **ASK, row=11)["values"]
    assert_close(attended, torch.cat(layers).mean(0)[11:12])
    assert toy_server.tensors("/api/heads", **ASK, layer=0, size=5)["values"].shape == (4, 5, 5)


def test_the_token_that_splits_a_character_arrives_as_its_bytes(server):
    tokens = server.json("/api/trace", model="gpt2", prompt=[8582, 25081, 8582])["tokens"]
    assert [(token["text"], token["part_of"]) for token in tokens] == [
        (r"\xf0\x9f", "🙂"),
        (r"\x99\x82", "🙂"),
        (r"\xf0\x9f", "\ufffd"),
    ]


@pytest.mark.parametrize(("model", "start"), [("gpt2", "<|endoftext|>"), ("shakespeare", "\n")])
def test_an_empty_prompt_starts_from_the_start_token(model, start, server):
    assert server.json("/api/trace", model=model, prompt="")["text"] == start
