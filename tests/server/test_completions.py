"""/v1/completions and /v1/models, through the official client."""

import math
from concurrent.futures import ThreadPoolExecutor

import openai
import pytest
import torch

from tests.support.clients import events, openai_client, plain_continuation, strict_json

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")  # `client.completions`
SMILE = [8582, 25081]  # GPT-2's two halves of 🙂
END = 50256


@pytest.fixture(scope="module")
def client(server):
    with openai_client(server) as opened:
        yield opened


@pytest.fixture(params=["plain", "streamed"])
def write(client, request):
    """The text and finish reason of one completion."""

    def call(model, prompt, **fields):
        stream = request.param == "streamed"
        reply = client.completions.create(model=model, prompt=prompt, stream=stream, **fields)
        choices = [each.choices[0] for each in (reply if stream else [reply])]
        assert not any(choice.finish_reason for choice in choices[:-1])
        return "".join(choice.text for choice in choices), choices[-1].finish_reason

    return call


def test_models_lists_what_is_served(client):
    assert {"shakespeare", "gpt2"} <= {model.id for model in client.models.list()}
    assert client.models.retrieve("gpt2").object == "model"
    with pytest.raises(openai.NotFoundError):
        client.models.retrieve("no/such")


def test_a_reply_has_openais_shape_and_sixteen_tokens(client):
    reply = client.completions.create(model="shakespeare", prompt="ROMEO:")
    assert (reply.object, reply.model, reply.id[:5]) == ("text_completion", "shakespeare", "cmpl-")
    [choice] = reply.choices
    assert (len(choice.text), choice.index, choice.finish_reason) == (16, 0, "length")
    assert choice.logprobs is None
    usage = reply.usage
    assert (usage.prompt_tokens, usage.completion_tokens, usage.total_tokens) == (6, 16, 22)


def test_greedy_gpt2_writes_what_transformers_writes(write, gpt2, reference_gpt2):
    ids = gpt2.encode("The capital of France is")
    expected = reference_gpt2.generate(torch.tensor([ids]), max_new_tokens=12, do_sample=False)
    text, _ = write("gpt2", ids, max_tokens=12, temperature=0)
    assert text == gpt2.decode(expected[0, len(ids) :].tolist())


def test_the_window_slides_past_the_context_as_in_the_plain_loop(write, shakespeare):
    prompt = ("To be, or not to be. " * shakespeare.context)[: shakespeare.context - 5]
    settings = {"temperature": 0.8, "top_p": 0.9, "seed": 5}
    expected = plain_continuation(shakespeare, prompt, 20, **settings)
    assert write("shakespeare", prompt, max_tokens=20, **settings) == (expected, "length")


@pytest.mark.parametrize("temperature", [0, 1e-40])
def test_a_vanishing_temperature_is_greedy(write, shakespeare, temperature):
    expected = plain_continuation(shakespeare, "KING", 16, top_k=1)
    assert write("shakespeare", "KING", temperature=temperature)[0] == expected


def test_top_k_above_the_vocabulary_keeps_every_token(write):
    clamped = write("shakespeare", "KING", seed=1, extra_body={"top_k": 200})
    assert clamped == write("shakespeare", "KING", seed=1)


@pytest.mark.parametrize("prompt", ["", None])
def test_no_prompt_starts_from_the_start_token(write, prompt):
    assert write("shakespeare", prompt, seed=2) == write("shakespeare", "\n", seed=2)
    assert write("gpt2", prompt, seed=2, max_tokens=2) == write("gpt2", [END], seed=2, max_tokens=2)


def test_half_a_character_is_held_back_until_it_is_whole(client, write):
    fields = {"temperature": 0, "max_tokens": 3, "logit_bias": {str(SMILE[0]): 5}}
    prompt = SMILE * 8
    assert write("gpt2", prompt, **fields) == ("🙂\ufffd", "length")
    stream = client.completions.create(model="gpt2", prompt=prompt, stream=True, **fields)
    assert [each.choices[0].text for each in stream] == ["", "🙂", "\ufffd"]


def test_a_prompt_may_end_in_half_a_character(write):
    assert write("gpt2", SMILE[:1], max_tokens=1, logit_bias={str(SMILE[1]): 100})[0] == "🙂"


@pytest.mark.parametrize(
    ("stop", "expected"),
    [
        ("wor", (" ", "stop")),
        ("ld wo", (" wor", "stop")),
        (["a", "b", "c", "e", "f", "d w"], (" worl", "stop")),
        ("world world world!", (" world world world", "length")),
    ],
)
def test_stops_cut_exactly_wherever_the_tokens_divide_them(write, gpt2, stop, expected):
    [world] = gpt2.encode(" world")
    assert write("gpt2", "Hello", max_tokens=3, stop=stop, logit_bias={str(world): 100}) == expected


def test_a_stop_in_the_echoed_prompt_does_not_count(write):
    assert write("shakespeare", "ROMEO", max_tokens=0, echo=True, stop="M") == ("ROMEO", "length")


def test_the_end_token_ends_the_text_unless_it_is_ignored(write):
    fields = {"max_tokens": 2, "logit_bias": {str(END): 100}}
    assert write("gpt2", "Hi", **fields) == ("", "stop")
    ignored = write("gpt2", "Hi", extra_body={"ignore_eos": True}, **fields)
    assert ignored == ("<|endoftext|>" * 2, "length")


def test_zero_tokens_is_an_empty_text(write):
    assert write("shakespeare", "KING", max_tokens=0) == ("", "length")


def test_choices_are_numbered_by_prompt_then_by_n(client, shakespeare):
    prompts = ["KING", "QUEEN"]
    expected = [
        plain_continuation(shakespeare, prompt, 16, seed=3, choice=choice)
        for prompt in prompts
        for choice in range(3)
    ]
    assert len(set(expected)) > 2
    for form in (prompts, [shakespeare.encode(prompt) for prompt in prompts]):
        reply = client.completions.create(model="shakespeare", prompt=form, n=3, seed=3)
        assert [(each.index, each.text) for each in reply.choices] == list(enumerate(expected))
        assert (reply.usage.prompt_tokens, reply.usage.completion_tokens) == (9, 6 * 16)


def test_a_stream_ends_with_its_usage_when_asked(server):
    body = {"model": "shakespeare", "prompt": "KING", "n": 2, "max_tokens": 3, "stream": True}
    response = server.post("/v1/completions", stream_options={"include_usage": True}, **body)
    assert response.headers["content-type"].startswith("text/event-stream")
    *chunks, last = events(response)
    assert last["choices"] == []
    assert last["usage"] == {"prompt_tokens": 4, "completion_tokens": 6, "total_tokens": 10}
    assert {(chunk["id"], chunk["usage"]) for chunk in chunks} == {(last["id"], None)}
    assert all(chunk["choices"] for chunk in events(server.post("/v1/completions", **body)))


def test_a_seeded_request_is_unmoved_by_its_neighbours(write):
    def one(seed):
        return write("shakespeare", "KING", max_tokens=60, seed=seed)

    with ThreadPoolExecutor(7) as pool:
        texts = list(pool.map(one, [None, None, None, 7, None, None, None]))
    assert texts[3] == one(7)
    assert len(set(texts)) == 7


def test_distinct_seeds_write_distinct_texts(write):
    seeds = [1, 1 + 2**32, -1, 2**64 - 1, 2**63 - 1]
    assert len({write("shakespeare", "", max_tokens=60, seed=seed) for seed in seeds}) == 5


def test_penalties_lower_the_tokens_already_written(write, shakespeare):
    ids, bias = shakespeare.encode("KING"), {shakespeare.encode("e")[0]: 3.0}
    for _ in range(30):
        counts = torch.tensor(ids[4:], dtype=torch.long).bincount(minlength=65)
        logits = shakespeare.next_logits(ids) - 0.7 * counts - 1.5 * (counts > 0)
        logits[list(bias)] += 3.0
        ids.append(int(logits.argmax()))
    fields = {"frequency_penalty": 0.7, "presence_penalty": 1.5, "logit_bias": bias}
    text, _ = write("shakespeare", "KING", max_tokens=30, temperature=0, **fields)
    assert text == shakespeare.decode(ids[4:])


def test_logprobs_are_the_models_own_whatever_the_settings(client, gpt2, reference_gpt2):
    prompt, [zebra] = "One, two, three,", gpt2.encode(" z")
    [choice] = client.completions.create(
        model="gpt2",
        prompt=prompt,
        max_tokens=2,
        echo=True,
        logprobs=3,
        temperature=0.3,
        frequency_penalty=2,
        logit_bias={str(zebra): 100},
    ).choices
    ids = torch.tensor([*gpt2.encode(prompt), zebra, zebra])
    expected = reference_gpt2(ids[None]).logits[0, :-1].log_softmax(1)
    scores = choice.logprobs
    assert "".join(scores.tokens) == choice.text == f"{prompt} z z"
    assert scores.text_offset == [len("".join(scores.tokens[:n])) for n in range(len(ids))]
    assert scores.token_logprobs[0] is scores.top_logprobs[0] is None
    for row, token, logprob, top in zip(
        expected, ids[1:], scores.token_logprobs[1:], scores.top_logprobs[1:], strict=True
    ):
        listed = {gpt2.decode([i]): float(row[i]) for i in [*row.topk(3).indices, token]}
        assert top == pytest.approx(listed, abs=1e-3)
        assert logprob == top[gpt2.decode([token])]


def test_echo_with_top_k_one_scores_every_token_in_valid_json(server):
    body = {"model": "shakespeare", "prompt": "zqx", "max_tokens": 4, "top_k": 1}
    response = server.post("/v1/completions", echo=True, logprobs=20, **body)
    scores = strict_json(response.text)["choices"][0]["logprobs"]
    assert [len(column) for column in scores.values()] == [7] * 4
    assert all(math.isfinite(value) for top in scores["top_logprobs"][1:] for value in top.values())
    for logprob, top in zip(scores["token_logprobs"][3:], scores["top_logprobs"][3:], strict=True):
        assert logprob == max(top.values())  # how the evaluation harness tests for greediness


def test_one_generated_entry_follows_a_scored_prompt_even_if_it_is_the_end(client):
    reply = client.completions.create(
        model="gpt2", prompt=[[1, 2]], echo=True, logprobs=1, max_tokens=1, logit_bias={END: 100}
    )
    assert reply.choices[0].logprobs.tokens == ['"', "#", "<|endoftext|>"]


def test_broken_characters_have_distinct_names(client):
    reply = client.completions.create(model="gpt2", prompt=SMILE, echo=True, logprobs=20)
    scores = reply.choices[0].logprobs
    assert scores.tokens[:2] == ["bytes:\\xf0\\x9f", "bytes:\\x99\\x82"]
    assert len(scores.top_logprobs[1]) >= 20


def test_streamed_logprobs_join_up_to_the_plain_ones(server):
    body = {"model": "shakespeare", "prompt": "KING", "seed": 4, "echo": True, "logprobs": 0}
    plain = server.json("/v1/completions", **body)["choices"][0]["logprobs"]
    chunks = events(server.post("/v1/completions", stream=True, **body))
    for name in ("tokens", "text_offset", "token_logprobs"):
        streamed = [value for each in chunks for value in each["choices"][0]["logprobs"][name]]
        assert streamed == pytest.approx(plain[name], abs=1e-4)


def test_null_and_harmless_fields_are_accepted(server):
    nulls = dict.fromkeys(["stop", "n", "seed", "logit_bias", "suffix", "stream_options", "echo"])
    reply = server.json("/v1/completions", model="shakespeare", best_of=1, user="me", **nulls)
    assert len(reply["choices"][0]["text"]) == 16
