"""/api/write, against /api/trace."""

import json

import pytest

from gptwalk.server.web import limits
from tests.support.clients import refusal

SETTINGS = {"model": "shakespeare", "temperature": 0.9, "top_p": 0.95, "seed": 11}
HEAD_OFF = [{"op": "zero", "step": "attn.mix", "layer": 0, "head": 1}]
with_and_without_edits = pytest.mark.parametrize("edits", [[], HEAD_OFF], ids=["plain", "edited"])


def write(server, **body):
    response = server.post("/api/write", **{**SETTINGS, **body})
    assert response.status_code == 200, response.text
    *lines, last = map(json.loads, response.text.splitlines())
    return lines, last["done"]


def ids_of(lines):
    return [line["token"]["id"] for line in lines]


def assert_same_lines(lines, expected):
    assert [(e["token"], e["text"]) for e in lines] == [(e["token"], e["text"]) for e in expected]
    for line, other in zip(lines, expected, strict=True):
        assert line["probability"] == pytest.approx(other["probability"], abs=1e-4)
        for key in ("logit", "probability"):
            values = [[guess[key] for guess in each["alternatives"]] for each in (line, other)]
            assert values[0] == pytest.approx(values[1], abs=1e-3)


@pytest.fixture
def nearly_full(shakespeare):
    """A prompt that leaves room for four more tokens."""
    return ("To be, or not to be. " * shakespeare.context)[: shakespeare.context - 4]


@with_and_without_edits
def test_each_token_is_the_one_that_a_trace_draws(server, nearly_full, edits):
    body = {"prompt": nearly_full, "edits": edits}
    lines, done = write(server, generated=[1], recorded=[40], max_tokens=6, **body)
    assert (len(lines), ids_of(lines)[0], done) == (7, 40, "length")
    for count, line in enumerate(lines[1:], start=1):
        generated = [1, *ids_of(lines[:count])]
        chosen = server.json("/api/trace", generated=generated, **SETTINGS, **body)["draw"][
            "chosen"
        ]
        assert line["token"]["id"] == chosen["token"]["id"]
        assert line["probability"] == pytest.approx(chosen["chances"]["logits"], abs=1e-4)


@with_and_without_edits
@pytest.mark.parametrize("replayed", [1, 4, 5, 9, 10])
def test_recorded_tokens_give_the_lines_that_sampling_gave(server, nearly_full, edits, replayed):
    body = {"prompt": nearly_full, "edits": edits}
    sampled, _ = write(server, max_tokens=10, **body)
    lines, done = write(
        server, recorded=ids_of(sampled[:replayed]), max_tokens=10 - replayed, **body
    )
    assert_same_lines(lines, sampled)
    assert done == "length"


@with_and_without_edits
def test_a_long_recording_is_scored_as_the_logits_say(server, shakespeare, edits):
    text = ("Now is the winter of our discontent. " * 6)[: min(200, shakespeare.context)]
    ids = shakespeare.encode(text)
    lines, _ = write(server, prompt=ids[:1], recorded=ids[1:], max_tokens=0, edits=edits)
    probs = server.tensor(model="shakespeare", prompt=ids, step="logits", edits=edits).softmax(1)
    assert "".join(line["text"] for line in lines) == text[1:]
    expected = [float(row[token]) for row, token in zip(probs, ids[1:], strict=False)]
    assert [line["probability"] for line in lines] == pytest.approx(expected, abs=1e-4)
    assert [line["alternatives"][0]["token"]["id"] for line in lines] == probs[:-1].argmax(
        1
    ).tolist()


def test_a_recording_runs_past_the_end_token_and_joins_half_characters(server):
    body = {"model": "gpt2", "prompt": "Hi", "max_tokens": 0}
    lines, done = write(server, recorded=[50256, 8582, 25081, 50256], **body)
    assert ([line["text"] for line in lines], done) == (["", "", "🙂", ""], "stop")


@pytest.mark.parametrize(
    ("fields", "param"),
    [
        ({"max_tokens": 0}, "max_tokens"),
        ({"recorded": [65]}, "recorded"),
        ({"recorded": [0] * (limits.GENERATED_IDS + 1)}, "recorded"),
        ({"generated": [-1]}, "generated"),
        ({"edits": [{"op": "zero", "step": "sample.probs"}]}, "edits"),
    ],
)
def test_a_bad_request_is_refused_before_the_stream_starts(server, fields, param):
    response = server.post("/api/write", **{**SETTINGS, "prompt": "a", "max_tokens": 1, **fields})
    assert refusal(response)["param"] == param
