"""Bad requests to /v1 get a 400 that names the cause, which the client does not retry."""

import json

import openai
import pytest

from gptwalk.server.web import limits
from tests.support.clients import openai_client, refusal

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")
NAN, HALF = float("nan"), "\ud800"


def send(server, **fields):
    body = json.dumps({"model": "shakespeare", "prompt": "KING", **fields})
    headers = {"content-type": "application/json"}
    return server.http.post("/v1/completions", content=body, headers=headers)


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    ("field", "values"),
    {
        "prompt": [[], [-1], [65], [[1], []], [1.5], [True], 7, HALF, ["a", HALF], [1, "a"], {}],
        "logit_bias": [{"99999": 1}, {"-1": 1}, {"a": 1}, {"1": 101}, {"1": NAN}, {HALF: 1}],
        "max_tokens": [-1, limits.MAX_TOKENS + 1, 1.5, NAN],
        "temperature": [-0.1, 2.1, NAN, float("inf"), "hot", 10**400],
        "top_p": [-0.1, 1.1, NAN],
        "top_k": [-2, 2**40],
        "n": [0, limits.CHOICES + 1],
        "seed": [2**64, -(2**63) - 1, 0.5],
        "logprobs": [-1, limits.LOGPROBS + 1],
        "stop": [HALF, [HALF], 5, ["a"] * (limits.STOPS + 1), "a" * (limits.STOP_LENGTH + 1)],
        "presence_penalty": [2.1, NAN],
        "frequency_penalty": [-2.1, NAN],
        "suffix": ["the end"],
        "best_of": [2],
        "model": [HALF, None],
        "repetition_penalty": [0, -1, 1e9],
        "min_p": [-0.1, 1.5],
        "mirostat": [1],
    }.items(),
)
def test_a_bad_value_is_refused_by_name(server, field, values, stream):
    for value in values:
        error = refusal(send(server, stream=stream, **{field: value}))
        assert (error["param"], error["type"]) == (field, "invalid_request_error"), value
    assert send(server, max_tokens=1).status_code == 200


def test_an_unknown_model_is_a_404_that_lists_the_known_ones(server):
    with openai_client(server) as client, pytest.raises(openai.NotFoundError) as raised:
        client.completions.create(model="../checkpoints/shakespeare", prompt="KING")
    assert raised.value.code == "model_not_found"
    assert "gpt2" in raised.value.message


def test_each_unknown_character_is_named(server):
    with openai_client(server) as client, pytest.raises(openai.BadRequestError) as raised:
        client.completions.create(model="shakespeare", prompt="Act 1 “go”", stream=True)
    assert all(f"'{character}'" in raised.value.body["message"] for character in "1“”")


def test_a_prompt_may_fill_the_context_but_not_exceed_it(server, shakespeare):
    assert send(server, prompt="a" * shakespeare.context, max_tokens=2).status_code == 200
    error = refusal(send(server, prompt=["a", "a" * (shakespeare.context + 1)]))
    assert (error["code"], error["param"]) == ("context_length_exceeded", "prompt")


@pytest.mark.parametrize(
    ("fields", "limit"),
    [
        ({"prompt": ["a", "b"], "n": limits.CHOICES}, limits.CHOICES),
        ({"n": 16, "max_tokens": limits.MAX_TOKENS, "logprobs": 20}, limits.REPLY_TOKENS),
    ],
)
def test_too_much_at_once_is_refused_with_the_limit(server, fields, limit):
    assert f"{limit:,}" in refusal(send(server, **fields))["message"]


def test_a_body_without_its_content_type_names_the_header(server):
    response = server.http.post("/v1/completions", content='{"model": "shakespeare"}')
    assert "Content-Type" in refusal(response)["message"]


@pytest.mark.parametrize("body", ["", "[]", '"text"', "{", '{"\\ud800": 1}'])
def test_a_body_that_is_not_a_request_is_refused(server, body):
    headers = {"content-type": "application/json"}
    assert refusal(server.http.post("/v1/completions", content=body, headers=headers))["message"]


@pytest.mark.parametrize(
    "headers", [{"origin": "https://other.example"}, {"origin": "null"}, {"host": "other.example"}]
)
def test_another_web_site_is_refused(server, headers):
    response = server.http.post("/v1/completions", json={"model": "shakespeare"}, headers=headers)
    assert refusal(response, 403)["code"] == "forbidden"
