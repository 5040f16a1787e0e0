"""Walk, following the gradients."""

import json

import pytest

from tests.support.browsers import downloaded, open_file, place_of
from tests.support.legibility import COLLISIONS, faults_on_stage, watched

STORE = "When Mary and John went to the store, John gave a drink to"
COW = {"model": "pocket", "prompt": "the old cow says quack"}
KING = "Good morrow, my lord, and welcome to the court of the king"


def test_it_runs_through_the_same_lines_in_reverse(tab, server):
    steps = [each["name"] for each in server.json("/api/trace", **COW)["steps"]]
    tab.open(**COW).page.click("#backward")
    visited = [place_of(tab.drawn().press("ArrowRight").state)[0] for _ in range(22)]
    assert visited[:-1] == steps[steps.index("logits") : steps.index("crop") : -1]
    assert visited[-1] == "embed.token"
    tab.page.reload()
    assert tab.drawn().page.get_attribute("#backward", "aria-pressed") == "true"
    tab.page.click("#backward")
    assert tab.drawn().press("ArrowRight").state["step"] == "embed.position"


def test_a_cell_shows_its_gradient_and_leads_to_its_readers(tab, server):
    edits = [{"op": "zero", "step": "attn.mix", "layer": 10}]
    place = {"step": "attn.residual", "layer": 9}
    ask = {"model": "gpt2", "prompt": STORE, **place}
    tab.open(**ask, row=5, col=7, backward=1, edits=json.dumps(edits))
    expected = server.tensor(**ask, edits=edits, gradient=True)[5, 7]
    assert tab.text("#cell-name") == "x.grad[5, 7] ="
    assert float(tab.text("#cell-value")) == pytest.approx(float(expected), rel=1e-5)
    terms = tab.text("#arithmetic").replace("−", "-").split(": ")[1].split(" = ")[0].split(" + ")
    total = sum(float(a) * float(b or 1) for a, _, b in (t.partition(" × ") for t in terms))
    assert total == pytest.approx(float(expected), rel=5e-3)
    tab.page.get_by_label("next x[5, 7]: go to its gradient").click()
    assert (place_of(tab.drawn().state), tab.state["col"]) == (("mlp.residual", 9), "7")


def test_typing_a_prompt_passes_through_one_token_without_a_fault(tab):
    tab.open(backward=1, prompt="T", step="mlp.up")
    assert (tab.page.is_hidden("#notice"), tab.page.is_disabled("#backward")) == (True, True)
    assert (
        tab.open(backward=1, prompt="To", step="mlp.up").text("#cell-name").startswith("wide.grad")
    )


def test_an_export_never_shows_a_value_as_a_gradient(new_tab, tmp_path):
    tab = new_tab().open(**COW, backward=1, step="logits")
    tab.page.click("#share")
    copy = open_file(new_tab, downloaded(tab, "#save-html", tmp_path / "back.html"))
    for each in (tab, copy):
        each.press("ArrowRight", "ArrowRight", "ArrowRight")
    assert copy.text("#cell-value") == tab.text("#cell-value")
    copy.press("ArrowUp")
    assert "needs the live model" in copy.text("#notice")


@pytest.mark.parametrize(
    ("model", "prompt", "layer", "backward"),
    [("gpt2", STORE, 9, 1), ("shakespeare-moe", KING, 2, 1), ("shakespeare-moe", KING, 2, 0)],
)
def test_every_named_step_is_fit_for_a_stage(new_tab, server, model, prompt, layer, backward):
    tab = watched(new_tab(reduced_motion="reduce"))
    steps = server.json("/api/trace", model=model, prompt=prompt)["steps"]
    for step in (
        each for each in steps if each["has_gradient"] or each["role"] == "chosen experts"
    ):
        at = 0 if step["axis"] == "neuron" and "moe" in model else layer
        for detail in ("map", "idea", "numbers"):
            moment = {"step": step["name"], "layer": at, "detail": detail, "backward": backward}
            tab.open(model=model, prompt=prompt, present=1, **moment)
            assert (faults_on_stage(tab), tab.page.evaluate(COLLISIONS)) == ({}, []), moment
