"""A real chat model through the server, against `transformers` in float32."""

import json

import pytest
import torch
from torch.testing import assert_close
from transformers import AutoModelForCausalLM, AutoTokenizer

from gptwalk.model.library.catalog import SMOLLM2
from tests.support.servers import running_server

pytestmark = pytest.mark.slow

QUESTION = "What is the capital of France?"
MESSAGES = [{"role": "user", "content": QUESTION}]


@pytest.fixture(scope="module")
def smol():
    with running_server("--model", SMOLLM2, "--device", "cpu") as running:
        yield running
        assert "Traceback" not in running.log.read_text()


@pytest.fixture(scope="module")
def theirs():
    options = {"dtype": torch.float32, "attn_implementation": "eager"}
    return AutoModelForCausalLM.from_pretrained(SMOLLM2, **options).requires_grad_(False)


@pytest.fixture(scope="module")
def tokenizer():
    return AutoTokenizer.from_pretrained(SMOLLM2)


@pytest.fixture(scope="module")
def ids(tokenizer):
    return tokenizer.apply_chat_template(MESSAGES, add_generation_prompt=True).input_ids


def test_attention_and_logits_are_theirs(smol, theirs, ids):
    expected, ask = theirs(torch.tensor([ids]), output_attentions=True), {"model": SMOLLM2}
    for start in range(0, len(ids), 16):
        rows = [start, min(start + 16, len(ids))]
        logits = smol.tensor(**ask, prompt=ids, step="logits", rows=rows)
        assert_close(logits, expected.logits[0, slice(*rows)], atol=1e-3, rtol=0)
    for layer, weights in enumerate(expected.attentions):
        heads = smol.tensors("/api/heads", **ask, prompt=ids, layer=layer)["values"]
        assert_close(heads, weights[0], atol=1e-3, rtol=0)


def test_the_greedy_answer_is_theirs_in_chat_completions_and_write(smol, theirs, tokenizer, ids):
    written = theirs.generate(torch.tensor([ids]), max_new_tokens=40)[0, len(ids) :].tolist()
    expected, ask = tokenizer.decode(written[:-1]), {"model": SMOLLM2, "temperature": 0}
    [chat] = smol.json("/v1/chat/completions", **ask, messages=MESSAGES)["choices"]
    assert (chat["message"]["content"], chat["finish_reason"]) == (expected, "stop")
    [plain] = smol.json("/v1/completions", **ask, prompt=ids, max_tokens=40)["choices"]
    assert plain["text"] == expected
    lines = smol.post("/api/write", **ask, prompt=ids, max_tokens=40).text.splitlines()
    assert (len(lines) - 1, json.loads(lines[-1])) == (len(written), {"done": "stop"})


def test_the_page_gets_the_prompt_of_chat_with_its_special_tokens_marked(smol, tokenizer, ids):
    prompt = smol.json("/api/chat_prompt", model=SMOLLM2, question=QUESTION)["prompt"]
    tokens = smol.json("/api/trace", model=SMOLLM2, prompt=prompt)["tokens"]
    assert [token["id"] for token in tokens] == ids
    assert [token["special"] for token in tokens] == [i in tokenizer.all_special_ids for i in ids]


def test_the_picker_knows_its_size_and_that_it_chats(smol, theirs):
    [listed] = [m for m in smol.http.get("/api/models").json()["models"] if m["name"] == SMOLLM2]
    assert (listed["parameters"], listed["context"]) == (theirs.num_parameters(), 8192)
    ready = json.loads(smol.post("/api/models/load", model=SMOLLM2).text)
    assert (ready["status"], ready["chat"]) == ("ready", True)
    assert max(len(example["prompt"]) for example in ready["examples"]) < 1024


def test_a_prompt_too_long_to_trace_is_a_400(smol):
    refused = smol.post("/api/trace", model=SMOLLM2, prompt=[5] * 8000)
    assert (refused.status_code, refused.json()["error"]["code"]) == (400, "trace_too_long")
