"""A model's own chat template gives the prompt that `transformers` gives."""

import json

import pytest
from tokenizers import Tokenizer
from tokenizers.processors import TemplateProcessing
from transformers import AutoTokenizer, PreTrainedTokenizerFast

from gptwalk.model.base.errors import UserError
from gptwalk.model.formats import native
from gptwalk.model.library.opening import read
from gptwalk.model.loading import load
from gptwalk.model.text.chat import Message
from gptwalk.model.text.templates import ChatTemplate
from tests.support.clients import openai_client
from tests.support.servers import running_server
from tests.support.toys import save_as_hugging_face, save_llama

TEMPLATE = """{% for message in messages %}
  {% if message.role == "system" and not loop.first %}
    {{ raise_exception("The system speaks first.") }}
  {% endif %}
{{ message.role[0] }} {{ message.content + eos_token }}
{% endfor %}
{% if add_generation_prompt %}a {% endif %}"""
TURNS = [{"role": "system", "content": "be"}, {"role": "user", "content": "hi"}]
MESSAGES = [Message(**each) for each in TURNS]


def save(folder, **options):
    """The tokenizer of a toy with a template."""
    save_as_hugging_face(folder)
    file = str(folder / "tokenizer.json")
    tokenizer = PreTrainedTokenizerFast(tokenizer_file=file, eos_token="<|endoftext|>")
    tokenizer.chat_template = TEMPLATE
    tokenizer.save_pretrained(folder, **options)
    return tokenizer


@pytest.mark.parametrize("own_file", [True, False])
def test_it_renders_as_transformers_does_from_either_file(tmp_path, own_file):
    theirs = save(tmp_path, save_jinja_files=own_file)
    assert (tmp_path / "chat_template.jinja").exists() == own_file
    ours = load(str(tmp_path), "cpu").chat_template.prompt(MESSAGES)
    expected = theirs.apply_chat_template(TURNS, tokenize=False, add_generation_prompt=True)
    assert (ours.text, ours.stop) == (expected, ["<|endoftext|>"])


@pytest.mark.slow
def test_chat_continues_the_templates_prompt_and_passes_on_its_refusals(tmp_path):
    prompt = save(tmp_path / "m").apply_chat_template(TURNS, add_generation_prompt=True).input_ids
    fields = {"model": "m", "seed": 1, "max_tokens": 8}
    with running_server("--model", tmp_path / "m") as server, openai_client(server) as client:
        reply = client.chat.completions.create(messages=TURNS, **fields)
        [same] = server.json("/v1/completions", prompt=prompt, **fields)["choices"]
        refused = server.post("/v1/chat/completions", messages=TURNS[::-1], **fields)
    assert reply.choices[0].message.content == same["text"]
    assert reply.usage.prompt_tokens == len(prompt)
    assert refused.status_code == 400
    assert "The system speaks first." in refused.text


def test_the_default_is_taken_from_a_list_of_templates(tmp_path):
    save_as_hugging_face(tmp_path)
    named = [{"name": "tools", "template": "t"}, {"name": "default", "template": "{{ bos_token }}"}]
    (tmp_path / "tokenizer_config.json").write_text(json.dumps({"chat_template": named}))
    assert read(tmp_path).chat_prompt(MESSAGES).text == "<|endoftext|>"


def test_no_template_is_none_and_a_damaged_file_is_named(tmp_path):
    save_as_hugging_face(tmp_path)
    assert read(tmp_path).chat_template is None
    (tmp_path / "tokenizer_config.json").write_text("{")
    with pytest.raises(UserError, match=r"tokenizer_config\.json"):
        read(tmp_path)


@pytest.mark.parametrize(
    "source",
    [
        "{{ bos_token }}{{ messages[1].content }}",
        "{{ messages[1].content }}",  # though the tokenizer puts a start token before other texts
        "{{ tools is none }} {{ documents is none }} {{ messages[0].content }}",
        "{{ {'b': '<é>', 'a': messages} | tojson }}",
        "{% generation %}{{ messages[0].role }}{% endgeneration %}",
        "{% for each in messages %}{{ each.role }}{% break %}{% endfor %}{{ pad_token }}",
    ],
)
def test_the_ids_are_those_of_apply_chat_template_also_after_an_import(source, tmp_path):
    save_llama(tmp_path / "theirs")
    inner = Tokenizer.from_file(str(tmp_path / "theirs" / "tokenizer.json"))
    inner.post_processor = TemplateProcessing("<|endoftext|> $A", None, [("<|endoftext|>", 0)])
    inner.save(str(tmp_path / "theirs" / "tokenizer.json"))
    for name, settings in {
        "tokenizer_config": {"chat_template": source, "tokenizer_class": "PreTrainedTokenizerFast"},
        "special_tokens_map": {"bos_token": "<|endoftext|>", "pad_token": "<|endoftext|>"},
    }.items():
        (tmp_path / "theirs" / f"{name}.json").write_text(json.dumps(settings))
    theirs = AutoTokenizer.from_pretrained(tmp_path / "theirs")
    expected = theirs.apply_chat_template(TURNS, add_generation_prompt=True).input_ids
    native.write(read(tmp_path / "theirs"), tmp_path / "ours")
    for model in map(read, tmp_path.iterdir()):
        assert model.encode_chat(model.chat_prompt(MESSAGES)) == expected
        assert model.encode("abc") == theirs.encode("abc")


@pytest.mark.parametrize("source", ["{% if %}", "{{ messages.__class__.__name__.upper() }}"])
def test_a_template_that_is_broken_or_reaches_into_python_is_refused(source):
    with pytest.raises(UserError, match="chat template failed"):
        ChatTemplate(source, {}).prompt(MESSAGES)
