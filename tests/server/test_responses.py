"""/v1/responses, through the official client."""

import openai
import pytest
from openai.types.responses import Response, ResponseStreamEvent
from pydantic import TypeAdapter

from tests.support.clients import openai_client

ASK = {"model": "shakespeare", "temperature": 0, "max_output_tokens": 12}


@pytest.fixture(scope="module")
def client(toy_server):
    with openai_client(toy_server) as client:
        yield client


def chatted(client, *said):
    messages = [{"role": role, "content": text} for role, text in said]
    ask = {"model": "shakespeare", "temperature": 0, "max_tokens": 12}
    return client.chat.completions.create(**ask, messages=messages)


def test_a_response_says_what_a_chat_says_and_can_be_sent_back(client):
    first = client.responses.create(**ASK, instructions="A heath.", input="Hail")
    Response.model_validate(first.to_dict())
    said = [("system", "A heath."), ("user", "Hail")]
    chat = chatted(client, *said)
    assert first.output_text == chat.choices[0].message.content
    assert first.usage.total_tokens == chat.usage.total_tokens
    assert (first.status, first.incomplete_details.reason) == ("incomplete", "max_output_tokens")

    again = {"role": "user", "content": [{"type": "input_text", "text": "Speak"}]}
    history = [{"role": "user", "content": "Hail"}, *first.output, again]
    second = client.responses.create(**ASK, instructions="A heath.", input=history)
    chat = chatted(client, *said, ("assistant", first.output_text), ("user", "Speak"))
    assert second.output_text == chat.choices[0].message.content


def test_a_stream_has_the_clients_own_events_and_rebuilds_the_response(client):
    whole = client.responses.create(**ASK, input="Hail").output_text
    events = list(client.responses.create(**ASK, input="Hail", stream=True))
    for event in events:
        TypeAdapter(ResponseStreamEvent).validate_python(event.to_dict())
    assert [event.sequence_number for event in events] == list(range(len(events)))
    assert "".join(e.delta for e in events if e.type == "response.output_text.delta") == whole
    with client.responses.stream(**ASK, input="Hail") as stream:
        assert stream.get_final_response().output_text == whole


@pytest.mark.parametrize(
    "field", [{"previous_response_id": "resp_1"}, {"tool_choice": "required"}, {"colour": 1}]
)
def test_what_cannot_be_done_is_refused_by_name(client, field):
    with pytest.raises(openai.BadRequestError) as refusal:
        client.responses.create(**ASK, input="Hail", extra_body=field)
    assert refusal.value.param in field
