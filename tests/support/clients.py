"""Ways to call a running server, and the plain loop's answer to compare with."""

import json

import openai

from gptwalk.model.parts.settings import Settings
from gptwalk.model.sampling import generate


def openai_client(server):
    return openai.OpenAI(base_url=f"{server.url}/v1", api_key="unused", max_retries=0)


def events(response):
    """A stream's events, parsed strictly: JSON has no NaN and no infinity."""
    *blocks, rest = response.text.split("\n\n")
    assert (blocks[-1], rest) == ("data: [DONE]", "")
    assert all(block.startswith("data: ") for block in blocks)
    return [strict_json(block.removeprefix("data: ")) for block in blocks[:-1]]


def strict_json(text):
    def refuse(constant):
        raise AssertionError(f"{constant} is not JSON")

    return json.loads(text, parse_constant=refuse)


def refusal(response, status=400):
    """The error in a response, which must have OpenAI's shape."""
    assert response.status_code == status, response.text
    error = response.json()["error"]
    assert {"message", "type", "param", "code"} <= error.keys()
    return error


def plain_continuation(model, prompt, count, **settings):
    whole = generate(model, prompt, count, Settings(**settings))
    return whole.removeprefix(model.decode(model.encode(prompt)))
