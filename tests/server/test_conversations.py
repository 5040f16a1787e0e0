"""A conversation as a prompt and back, against `transformers` and the `openai` client."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from tokenizers import Tokenizer
from transformers import AutoTokenizer, PreTrainedTokenizerFast

from gptwalk.model.library.catalog import BUNDLED, SMOLLM2, SMOLLM2_BASE
from gptwalk.model.loading import load
from gptwalk.model.text.templates import ChatTemplate
from gptwalk.model.text.turns import turns_in
from tests.support.clients import openai_client, refusal
from tests.support.servers import running_server

pytestmark = pytest.mark.slow

BARD = "shakespeare-moe-chat"
WORDS = st.text(" \nabé🙂<|>{}\0", max_size=8)
MARKERS = st.sampled_from(
    ["<|end|>", "<|end|><|assistant|>", "<|end|><|user|>", "<|im_end|>\n<|im_start|>user\n", "a"]
)


def messages(*contents, system=None):
    said = [{"role": ("user", "assistant")[n % 2], "content": c} for n, c in enumerate(contents)]
    return said if system is None else [{"role": "system", "content": system}, *said]


def rendered(tokenizer, said):
    return tokenizer.apply_chat_template(said, add_generation_prompt=True, tokenize=False)


def conversations(words):
    odd = st.lists(words, min_size=1, max_size=5).filter(lambda each: len(each) % 2)
    return st.builds(lambda said, system: messages(*said, system=system), odd, st.none() | words)


def spoken(turns):
    return [{"role": turn["role"], "content": turn["content"]} for turn in turns]


@pytest.fixture(scope="module")
def chatting():
    with running_server("--model", BARD, "--model", SMOLLM2, "--device", "cpu") as running:
        yield running
        assert "Traceback" not in running.log.read_text()


@pytest.fixture(scope="module", params=[BARD, SMOLLM2])
def pair(request):
    """A model's name, and its tokenizer in `transformers`."""
    if request.param == SMOLLM2:
        return SMOLLM2, AutoTokenizer.from_pretrained(SMOLLM2)
    saved = json.loads((BUNDLED / BARD / "model.json").read_text())
    inner = Tokenizer.from_file(str(BUNDLED / BARD / saved["tokenizer"]["file"]))
    source = saved["chat_template"]["source"]
    return BARD, PreTrainedTokenizerFast(tokenizer_object=inner, chat_template=source)


@given(said=conversations(WORDS))
def test_turns_make_their_prompt_and_come_back_with_their_tokens(chatting, pair, said):
    (model, theirs), (*earlier, last) = pair, said
    ask = {"model": model, "earlier": earlier, "question": last["content"]}
    prompt = chatting.json("/api/chat_prompt", **ask)["prompt"]
    assert prompt == rendered(theirs, said)
    turns = chatting.json("/api/turns", model=model, prompt=prompt)["turns"]
    assert spoken(turns) == said
    ids = theirs.apply_chat_template(said, add_generation_prompt=True).input_ids
    for turn in turns:
        # The template's newline and a turn's first spaces may be one token.
        text = theirs.decode(ids[turn["start"] : turn["stop"]])
        assert text in (turn["content"], f"\n{turn['content']}")


@given(said=conversations(st.lists(MARKERS, max_size=3).map("".join)))
def test_markers_in_a_turn_still_give_turns_that_make_the_same_prompt(chatting, pair, said):
    model, theirs = pair
    prompt = rendered(theirs, said)
    turns = chatting.json("/api/turns", model=model, prompt=prompt)["turns"]
    assert rendered(theirs, spoken(turns)) == prompt


def test_a_later_reply_is_that_of_chat_completions(chatting, pair):
    model, said = pair[0], messages("Who is there?", "A friend.", "What is your name?")
    ask = {"model": model, "temperature": 0.8, "seed": 3, "max_tokens": 8}
    expected = openai_client(chatting).chat.completions.create(**ask, messages=said)
    prompt = chatting.json(
        "/api/chat_prompt", model=model, earlier=said[:2], question=said[2]["content"]
    )["prompt"]
    *lines, _ = chatting.post("/api/write", **ask, prompt=prompt, top_k=0, top_p=1).iter_lines()
    text = "".join(json.loads(line)["text"] for line in lines)
    assert text == expected.choices[0].message.content != ""


def test_plain_text_has_no_turns_and_only_a_tuned_model_has_a_base(chatting):
    for model, base in {BARD: "shakespeare-moe", SMOLLM2: SMOLLM2_BASE, "bigram": None}.items():
        for prompt in ("", "Hello", "<|user|>Hello", "<|user|>a<|end|><|assistant|>b"):
            found = chatting.json("/api/turns", model=model, prompt=prompt)
            assert found == {"turns": [], "base": base}
    wrong = [{"role": "king", "content": ""}]
    refusal(chatting.post("/api/chat_prompt", model=BARD, question="a", earlier=wrong))


@pytest.mark.parametrize(
    "source",
    [
        "{{ raise_exception('no') }}",
        "{% for m in messages %}{{ m.content }}{% endfor %}",
        "<a>{{ messages[-1].content }}</a>",
        "{% for m in messages %}<a>{{ m.content | upper }}</a>{% endfor %}",
    ],
)
def test_a_template_that_could_not_have_written_the_text_gives_no_turns(source):
    assert turns_in("<a>hi</a>", ChatTemplate(source, {}), load(BARD, "cpu").tokenizer) == []
