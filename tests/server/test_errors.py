"""Bad input gets a status below 500 and a sentence that names the cause."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gptwalk.model.formats import native
from gptwalk.server.web import limits
from tests.support.toys import toy_model

PASS = {"model": "toy", "prompt": "abc"}
PLACE = {"step": "attn.weights", "layer": 0, "head": 0}
SAMPLING = {"temperature": 1, "top_k": 5, "top_p": 0.9, "seed": 1, "generated": [1], "edits": []}
GOOD = {
    "trace": {**PASS, **SAMPLING},
    "tensor": {**PASS, **PLACE, "rows": [0, 2], "cols": [0, 2], "fit": [1, 1]},
    "cell": {**PASS, **PLACE, "row": 0, "col": 0},
    "predictions": {**PASS, "row": 0, "rows": [0, 2]},
    "heads": {**PASS, "layer": 0, "size": 2, "skip_first": True},
    "attended": {**PASS, "row": 0},
    "weights": {"model": "toy", **PLACE, "step": "attn.q", "ids": [0], "fit": [2, 2]},
    "neighbours": {"model": "toy", "step": "embed.token", "id": 0},
    "models/load": {"model": "toy"},
}


def send(server, endpoint, content, content_type="application/json"):
    headers = {"Content-Type": content_type}
    return server.http.post(f"/api/{endpoint}", content=content, headers=headers)


def changed(server, endpoint, change):
    """Python's own JSON writes NaN and lone surrogates, as careless clients do."""
    return send(server, endpoint, json.dumps(GOOD[endpoint] | change))


@pytest.mark.parametrize(
    ("endpoint", "change", "cause"),
    [
        ("trace", {"prompt": []}, "cannot be empty"),
        ("trace", {"prompt": [-1]}, "-1 in prompt is not a token id: this model has 0 to 29"),
        ("trace", {"prompt": [30]}, "30 in prompt"),
        ("trace", {"prompt": [1.5]}, "valid integer, not 1.5"),
        ("trace", {"prompt": None}, "prompt: Input should be"),
        ("trace", {"prompt": "a\ud800"}, "nicode"),
        ("trace", {"prompt": "a" * (limits.PROMPT_LENGTH + 1)}, "at most 100000"),
        ("trace", {"generated": [99999]}, "99999 in generated"),
        ("trace", {"temperature": float("nan")}, "finite number"),
        ("trace", {"temperature": -1}, "temperature must be from 0 to 2.0, not -1"),
        ("trace", {"top_k": -3}, "not -3"),
        ("trace", {"top_p": 2}, "top_p must be from 0 to 1"),
        ("trace", {"seed": 2**64}, "seed must be from"),
        ("trace", {"temprature": 1}, "temprature: Extra inputs"),
        ("trace", {"edits": [{"op": "double", "step": "mlp.out"}]}, "edits.0.op"),
        ("trace", {"edits": [{"op": "zero", "step": "mlp.out", "head": 1}]}, "Leave `head` out"),
        ("tensor", {"step": "attention"}, "no step 'attention'. This model has tokenize, crop"),
        ("tensor", {"layer": None}, "needs a layer, from 0 to 2"),
        ("tensor", {"layer": -1}, "layer must be from 0 to 2, not -1"),
        ("tensor", {"head": None}, "needs a head, from 0 to 3"),
        ("tensor", {"rows": [0, 4]}, "within [0, 3)"),
        ("tensor", {"cols": [2, 2]}, "not empty"),
        ("tensor", {"fit": [0, 5]}, "greater than 0"),
        ("cell", {"head": None}, "needs a head"),
        ("cell", {"row": -1}, "row must be from 0 to 2, not -1"),
        ("cell", {"col": 3}, "col must be from 0 to 2, not 3"),
        ("predictions", {"row": 3}, "row must be from 0 to 2, not 3"),
        ("attended", {"row": -1}, "row must be from 0 to 2, not -1"),
        ("heads", {"layer": 3}, "layer must be from 0 to 2"),
        ("heads", {"size": limits.THUMBNAIL_SIZE + 1}, "less than or equal to 128"),
        ("weights", {"step": "attn.mix"}, "attn.mix has no learned weights"),
        ("weights", {"ids": [6]}, "ids must be from 0 to 5, not 6"),
        ("neighbours", {"id": 30}, "id must be from 0 to 29, not 30"),
        ("neighbours", {"step": "mlp.up"}, "does not look anything up"),
    ],
    ids=lambda value: ascii(value)[:40],
)
def test_a_bad_value_is_named_and_harms_no_later_request(endpoint, change, cause, toy_server):
    response = changed(toy_server, endpoint, change)
    error = response.json()["error"]
    assert (response.status_code, error["param"]) == (400, *change)
    assert cause in error["message"]
    assert changed(toy_server, endpoint, {}).status_code == 200


_atoms = st.sampled_from(
    [None, True, -1, 0, 1, 2, 31, 2**31, 2**63, -(10**30), 10**400, 1e-40, 0.5, float("inf")]
) | st.sampled_from(["", "\0", "\ud800", "toy-bigram", "logits", "tokenize", "sample.draw", "zero"])
_keys = st.sampled_from(["op", "step", "layer", "\ud800", ""])
_values = _atoms | st.lists(_atoms | st.dictionaries(_keys, _atoms), max_size=2)


@settings(max_examples=400)
@given(endpoint=st.sampled_from(list(GOOD)), data=st.data())
@pytest.mark.slow
def test_no_value_in_any_field_is_a_server_error(toy_server, endpoint, data):
    fields = st.sampled_from([*GOOD[endpoint], "\ud800"])
    response = changed(
        toy_server, endpoint, data.draw(st.dictionaries(fields, _values, max_size=2))
    )
    assert response.status_code in (200, 400, 404)
    assert response.is_success or response.json()["error"]["message"]


@pytest.mark.parametrize(
    ("content", "content_type", "cause"),
    [
        ('{"model": "toy",', "application/json", "not valid JSON"),
        ("", "application/json", "The body: Field required"),
        ("[]", "application/json", "The body: Input should be"),
        ('{"model": "toy"}', "application/json", "prompt: Field required"),
        (b'{"model": "caf\xe9"}', "application/json", "parsing the body"),
        ("[" * 100_000, "application/json", "parsing the body"),
        (json.dumps(PASS), "application/x-www-form-urlencoded", "Content-Type: application/json"),
    ],
    ids=["cut short", "empty", "a list", "no prompt", "latin-1", "deep", "curl -d"],
)
def test_a_body_that_cannot_be_read_says_why(content, content_type, cause, toy_server):
    response = send(toy_server, "trace", content, content_type)
    assert response.status_code == 400
    assert cause in response.json()["error"]["message"]


def test_characters_that_shakespeare_lacks_are_each_named(server):
    response = server.post("/api/trace", model="shakespeare", prompt="Act 1 “go”")
    error = response.json()["error"]
    assert (response.status_code, error["code"]) == (400, "unknown_characters")
    assert error["characters"] == ["1", "“", "”"]
    assert all(repr(character) in error["message"] for character in "1“”")
    assert server.json("/api/trace", model="shakespeare", prompt=error["suggestion"])["tokens"]


@pytest.mark.parametrize("change", [{"temperature": 0}, {"temperature": 1e-40}, {"top_p": 0}])
def test_the_edges_of_the_sampler_are_greedy(change, toy_server):
    draw = toy_server.json("/api/trace", **PASS, **change)["draw"]
    best = toy_server.tensor(**PASS, step="logits")[-1].argmax()
    assert (draw["chosen"]["token"]["id"], draw["chosen"]["values"]["sample.probs"]) == (best, 1)


def test_a_top_k_beyond_the_vocabulary_is_clamped(toy_server):
    assert toy_server.json("/api/trace", **PASS, top_k=200)["draw"]["kept"]["sample.top_k"] == 30


@pytest.mark.parametrize("endpoint", GOOD)
def test_a_request_can_never_name_a_path(endpoint, toy_server, tmp_path):
    native.write(toy_model(), tmp_path / "real")
    for name in (tmp_path / "real", tmp_path / "real" / "model.json", "../toy", "some/repository"):
        response = changed(toy_server, endpoint, {"model": str(name)})
        assert (response.status_code, response.json()["error"]["code"]) == (404, "model_not_found")


@pytest.mark.parametrize("chunked", [False, True])
def test_a_body_over_the_limit_is_refused_whether_or_not_its_length_is_given(chunked, toy_server):
    def padded(size):
        body = json.dumps(PASS).ljust(size).encode()
        return send(toy_server, "trace", iter([body[:100], body[100:]]) if chunked else body)

    assert padded(limits.BODY_BYTES).status_code == 200
    response = padded(limits.BODY_BYTES + 1)
    assert response.status_code == 413
    assert "4,194,304 bytes" in response.json()["error"]["message"]


@pytest.mark.parametrize(("path", "status"), [("/api/nothing", 404), ("/api/trace", 405)])
def test_a_wrong_address_or_method_has_the_same_shape_of_error(path, status, toy_server):
    response = toy_server.http.get(path)
    assert response.status_code == status
    assert f"GET {path}" in response.json()["error"]["message"]
