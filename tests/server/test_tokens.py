"""/tokenize, /detokenize and /tokenizer_info."""

from transformers import AutoTokenizer

from tests.support.clients import refusal


def test_text_goes_to_transformers_ids_and_back(server):
    text = "Héllo 🙂<|endoftext|>  world\n"
    ids = server.json("/tokenize", model="gpt2", prompt=text, add_special_tokens=False)["tokens"]
    assert ids == AutoTokenizer.from_pretrained("openai-community/gpt2").encode(text)
    assert server.json("/detokenize", model="gpt2", tokens=ids) == {"prompt": text}


def test_the_first_model_answers_when_none_is_named(server, shakespeare):
    assert server.json("/tokenize", prompt="KING")["tokens"] == shakespeare.encode("KING")
    assert server.json("/tokenize", prompt="")["tokens"] == []
    assert server.json("/detokenize", tokens=[]) == {"prompt": ""}
    assert server.http.get("/tokenizer_info").json()["eos_token"] == "\n"


def test_info_names_the_end_token_and_the_context(server):
    info = server.http.get("/tokenizer_info", params={"model": "gpt2"}).json()
    assert (info["eos_token"], info["max_model_len"]) == ("<|endoftext|>", 1024)


def test_bad_input_is_refused_by_name(server):
    assert refusal(server.post("/tokenize", prompt="Act 1"))["code"] == "unknown_characters"
    assert refusal(server.post("/detokenize", tokens=[65]))["param"] == "tokens"
    assert refusal(server.http.get("/tokenizer_info?model=nobody"), 404)["param"] == "model"
