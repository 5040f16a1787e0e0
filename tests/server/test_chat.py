"""/v1/chat/completions, through the official client."""

import openai
import pytest

from gptwalk.model.loading import load
from tests.support.clients import openai_client, plain_continuation, refusal

MESSAGES = [
    {"role": "system", "content": "A heath."},
    {"role": "user", "content": "Who goes there?", "name": "LEAR"},
    {"role": "assistant", "content": "A friend.", "name": "FOOL"},
    {"role": "user", "content": [{"type": "text", "text": "Speak"}, {"type": "text", "text": "!"}]},
]
SCRIPT = "A heath.\n\nLEAR:\nWho goes there?\n\nFOOL:\nA friend.\n\nUSER:\nSpeak!\n\nFOOL:\n"
HELLO = {"model": "shakespeare", "messages": [{"role": "user", "content": "Hail"}]}


@pytest.fixture(scope="module")
def chat(server):
    with openai_client(server) as client:
        yield client.chat.completions


def test_the_reply_is_the_next_speech_of_the_transcript(chat, shakespeare):
    reply = chat.create(model="shakespeare", messages=MESSAGES, seed=1, max_tokens=80)
    speech, blank_line, _ = plain_continuation(shakespeare, SCRIPT, 80, seed=1).partition("\n\n")
    [choice] = reply.choices
    assert (choice.message.role, choice.message.content) == ("assistant", speech)
    assert choice.finish_reason == ("stop" if blank_line else "length")
    assert (reply.object, reply.usage.prompt_tokens) == ("chat.completion", len(SCRIPT))


def test_a_blank_line_ends_the_speech(chat, shakespeare):
    [choice] = chat.create(**HELLO, logit_bias={shakespeare.encode("\n")[0]: 100}).choices
    assert (choice.message.content, choice.finish_reason) == ("", "stop")


def test_the_clients_stream_helper_rebuilds_the_plain_reply(chat):
    fields = {**HELLO, "seed": 2, "n": 2, "max_completion_tokens": 30}
    plain = chat.create(**fields)
    with chat.stream(**fields, stream_options={"include_usage": True}) as stream:
        for _ in stream:
            pass
        streamed = stream.current_completion_snapshot
    for ours, theirs in zip(plain.choices, streamed.choices, strict=True):
        assert (theirs.message.role, theirs.message.content) == ("assistant", ours.message.content)
        assert theirs.finish_reason == ours.finish_reason
    assert streamed.usage == plain.usage


def test_logprobs_equal_those_of_the_same_completion(chat, server):
    reply = chat.create(**HELLO, temperature=0, max_tokens=2, logprobs=True, top_logprobs=3)
    body = {"model": "shakespeare", "temperature": 0, "max_tokens": 2, "logprobs": 3}
    same = server.json("/v1/completions", prompt="USER:\nHail\n\nASSISTANT:\n", **body)
    tops = same["choices"][0]["logprobs"]["top_logprobs"]
    for entry, top in zip(reply.choices[0].logprobs.content, tops, strict=True):
        assert {e.token: e.logprob for e in entry.top_logprobs} == pytest.approx(top, abs=1e-4)
        assert bytes(entry.bytes).decode() == entry.token == entry.top_logprobs[0].token


def test_a_reply_can_be_sent_back_as_the_client_holds_it(chat):
    said = chat.create(**HELLO, max_tokens=5).choices[0].message
    for form in (said, said.model_dump()):
        messages = [*HELLO["messages"], form, *HELLO["messages"]]
        assert chat.create(model="shakespeare", messages=messages, max_tokens=1).choices


def test_a_conversation_longer_than_the_context_is_refused(chat, shakespeare):
    with pytest.raises(openai.BadRequestError) as raised:
        chat.create(model="shakespeare", messages=HELLO["messages"] * shakespeare.context)
    assert (raised.value.code, raised.value.param) == ("context_length_exceeded", "messages")


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("messages", []),
        ("messages", [{"role": "tool", "content": "a"}]),
        ("messages", [{"role": "user", "content": [{"type": "image_url", "image_url": {}}]}]),
        ("tool_choice", {"type": "function", "function": {"name": "f"}}),
        ("modalities", ["audio"]),
        ("response_format", {"type": "json_object"}),
        ("top_logprobs", 2),
    ],
)
def test_what_it_cannot_do_is_refused_by_name(server, field, value):
    assert refusal(server.post("/v1/chat/completions", **{**HELLO, field: value}))["param"] == field


TOOL = {"type": "function", "function": {"name": "weather", "parameters": {}}}


def test_fields_that_change_nothing_are_accepted(chat):
    idle = {
        "service_tier": "auto", "modalities": ["text"], "prompt_cache_key": "a", "min_p": 0,
        "repetition_penalty": 1, "top_k": -1, "tools": [TOOL], "tool_choice": "auto",
    }  # fmt: skip
    replies = [chat.create(**HELLO, seed=3, max_tokens=20, extra_body=each) for each in (idle, {})]
    assert replies[0].choices == replies[1].choices


def test_without_max_tokens_a_reply_runs_until_the_context_is_full(toy_server):
    with openai_client(toy_server) as client:
        ask = {**HELLO, "model": "shakespeare", "logit_bias": {1: 100}}
        reply = client.chat.completions.create(**ask)
    assert reply.usage.total_tokens == load("shakespeare").context
