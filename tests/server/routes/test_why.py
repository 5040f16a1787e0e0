import json
from concurrent.futures import ThreadPoolExecutor

import pytest

ASK = {"model": "toy", "prompt": "hello there"}
NAN = {"op": "set", "step": "attn.scores", "layer": 0, "row": 0, "col": 0, "value": "-Infinity"}


def lines(server, path, **ask):
    response = server.post(path, **ask)
    assert response.status_code == 200, response.text
    return [json.loads(line) for line in response.text.splitlines()]


def test_patching_streams_every_place_once(toy_server):
    began, *batches = lines(toy_server, "/api/patching", **ASK, source="hello where", token=3)
    patched = [each for batch in batches for each in batch["patched"]]
    assert len(patched) == began["total"] == 3 * (4 + 11)
    [whole_swap] = [each for each in patched if (each["layer"], each["row"]) == (0, 6)]
    assert whole_swap["score"] == pytest.approx(began["other"], abs=1e-4)


def test_edits_never_touch_another_request(toy_server):
    def loss(layer):
        edits = [] if layer is None else [{"op": "zero", "step": "mlp.out", "layer": layer}]
        return toy_server.json("/api/effect", **ASK, edits=edits)["effect"]["after"]["loss"]

    layers = [None, 0, 1, 2]
    with ThreadPoolExecutor(8) as pool:
        together = list(pool.map(loss, layers * 6))
    assert together == [loss(layer) for layer in layers] * 6
    assert len(set(together)) == 4


def test_a_token_written_without_the_mask_is_scored_alike_when_replayed(toy_server):
    ask = {**ASK, "edits": [{"op": "skip", "step": "attn.masked"}]}
    *written, _ = lines(toy_server, "/api/write", **ask, max_tokens=6)
    ids = [line["token"]["id"] for line in written]
    *replayed, _ = lines(toy_server, "/api/write", **ask, recorded=ids, max_tokens=0)
    assert replayed == written


def test_nan_travels_as_text_and_nothing_is_written_from_it(toy_server):
    found = toy_server.json("/api/effect", **ASK, edits=[NAN])["effect"]
    assert (found["broken"], found["after"]["loss"]) == (["attn.weights", 0], "NaN")
    response = toy_server.post("/api/write", **ASK, edits=[NAN], max_tokens=3)
    assert (response.status_code, response.json()["error"]["code"]) == (400, "not_finite")


@pytest.mark.parametrize(
    ("path", "ask", "cause"),
    [
        ("lens", {"row": 11, "token": 0}, "row must be from 0 to 10"),
        ("lens", {"row": 0, "token": 0, "model": "toy-bigram"}, "no blocks"),
        ("attribution", {"row": 0, "token": 0, "rival": 30}, "rival must be from 0 to 29"),
        ("patching", {"token": 0, "source": "hello"}, "has 5 tokens and the first has 11"),
        ("patching", {"token": 0, "source": "hello THERE"}, "'T'"),
    ],
)
def test_a_question_that_has_no_answer_names_the_cause(toy_server, path, ask, cause):
    response = toy_server.post(f"/api/{path}", **ASK | ask)
    assert response.status_code == 400
    assert cause in response.json()["error"]["message"]
