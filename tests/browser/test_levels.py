"""One moment as a Map, an Idea and Numbers."""

import json
import re

import pytest
import torch

from tests.support.browsers import regions, save_talk
from tests.support.surgery import sent_in

STORE = "When Mary and John went to the store, John gave a drink to"
MARY = {"model": "gpt2", "prompt": STORE, "step": "attn.mix", "layer": 9, "detail": "map"}
COW = {"model": "pocket", "prompt": "the old cow says", "detail": "idea"}
NOTE_LINES = """() => {
    window.lines = [];
    const note = () => lines.push(document.querySelector("#listing [aria-current]").textContent);
    new MutationObserver(note).observe(listing, { subtree: true, attributes: true });
}"""
RIBBON = re.compile(r"·Mary to ·to: a vector of length ([\d.]+),")


def level_of(tab):
    return tab.text("#walk .levels [aria-pressed=true]")


def tips(tab):
    return [each for each in regions(tab) if "tip" in each]


def ribbons_from_mary(tab):
    found = [(RIBBON.match(each["tip"]), each) for each in tips(tab)]
    return [(float(match[1]), each) for match, each in found if match and each["go"]["row"] == 13]


@pytest.mark.parametrize(
    ("link", "level"),
    [
        ({}, "Map"),
        ({"model": "gpt2", "prompt": "Hello"}, "Map"),
        ({"view": "figure", "tab": "map"}, "Map"),
        ({"step": "attn.weights"}, "Numbers"),
        ({"step": "attn.weights", "detail": "idea"}, "Idea"),
    ],
)
def test_a_link_opens_on_its_level(tab, link, level):
    assert level_of(tab.open(**link)) == level


def test_scenes_that_name_no_level_open_on_numbers_and_the_map_figure_on_the_map(tab):
    moments = ("", 'step = "logits"', 'view = "figure", tab = "map"')
    name = save_talk(*(f"moment = {{ {each} }}" for each in moments))
    levels = [level_of(tab.open(talk=name, scene=n)) for n in range(3)]
    assert levels == ["Numbers", "Numbers", "Map"]


def test_the_selection_outlives_every_change_of_level_and_back(tab):
    selection = {"step": "attn.weights", "layer": "2", "head": "4", "row": "3"}
    tab.open(detail="map", **selection)
    seen = []
    for key in ("Enter", "Enter", "Shift+Enter", "Escape"):
        assert tab.press(key).settled_state().items() >= selection.items()
        seen.append(level_of(tab))
    assert seen == ["Idea", "Numbers", "Idea", "Map"]
    tab.page.click("#walk .levels [name=numbers]")
    tab.until("location.hash.includes('numbers')")
    tab.page.go_back()
    tab.until("location.hash.includes('detail=map')")
    tab.page.reload()
    assert (level_of(tab.drawn()), tab.state.items() >= selection.items()) == ("Map", True)
    assert tab.page.locator(".ghost").count() == 0


def test_the_whole_map_takes_one_request_and_a_ribbon_leads_into_its_head(
    tab, gpt2, reference_gpt2
):
    asked = []
    tab.page.on("request", lambda request: asked.append(request.url.rpartition("/")[2]))
    tab.open(**MARY)
    assert (asked.count("map"), asked.count("tensor"), asked.count("flow")) == (1, 0, 0)
    sent = sent_in(reference_gpt2, gpt2.encode(STORE), 9)[0][13, 1]
    length, ribbon = ribbons_from_mary(tab)[1]
    assert length == pytest.approx(float(sent.sum(0).norm()), rel=5e-3)
    tab.page.mouse.click(*ribbon["at"])
    assert (tab.settled_state()["detail"], tab.state["head"] in "69") == ("idea", True)


def test_heads_that_are_switched_off_lose_their_ribbons_and_edits_are_marked(tab):
    [(whole, _), *_] = ribbons_from_mary(tab.open(**MARY))
    edits = [{"op": "zero", "step": "attn.mix", "layer": 9, "head": head} for head in (6, 9)]
    edits.append({"op": "zero", "step": "mlp.out", "layer": 3, "row": 4})
    [(left, _), *_] = ribbons_from_mary(tab.open(**MARY, edits=json.dumps(edits)))
    assert left < 0.7 * whole
    marks = [each["go"] for each in tips(tab) if each["tip"].startswith("MLP off")]
    assert [(each["layer"], each["row"]) for each in marks] == [(3, 4)]


def test_play_on_the_map_lights_each_line_and_the_drawn_token_becomes_a_lane(tab):
    tab.open(**COW | {"detail": "map"}, step="sample.probs").page.evaluate(NOTE_LINES)
    tab.page.keyboard.press("Space")
    tab.until("lines.some((line) => line.includes('token_table'))")
    tab.page.keyboard.press("Space")
    tab.page.get_by_role("button", name="Go into moo").wait_for()
    assigned = [line.split()[0] for line in dict.fromkeys(tab.page.evaluate("lines"))]
    assert {"token", "ids", "window", "tokens"} <= set(assigned)
    assert level_of(tab) == "Map"


def test_an_idea_speaks_of_what_transformers_computes(tab, gpt2, reference_gpt2):
    ids = torch.tensor([gpt2.encode(STORE)])
    share = reference_gpt2(ids, output_attentions=True).attentions[9][0, 6, 13, 1].item()
    tab.open(**MARY | {"detail": "idea", "step": "attn.weights", "head": 6})
    assert f"gives {share:.0%} of its attention to ·Mary" in tab.text("#sentence")
    tab.open(**MARY | {"detail": "idea", "step": "mlp.out", "layer": 1})
    assert "words mean little yet" in tab.text("#sentence")


def test_dragging_pockets_query_is_an_edit_that_moves_the_prediction(tab, server):
    tab.open(**COW, step="attn.scores")
    ring = tab.page.get_by_role("button", name="Give the query sliders").bounding_box()
    x, y = ring["x"] + ring["width"] / 2, ring["y"] + ring["height"] / 2
    tab.page.mouse.move(x, y)
    tab.page.mouse.down()
    tab.page.mouse.move(x + 250, y + 280, steps=5)
    tab.page.mouse.up()
    tab.page.get_by_text("The key of old").first.wait_for()
    edits = json.loads(tab.settled_state()["edits"])
    assert [(each["op"], each["step"], each["col"]) for each in edits] == [
        ("set", "attn.q", col) for col in (0, 1)
    ]
    effect = server.json("/api/effect", model="pocket", prompt=COW["prompt"], edits=edits)
    before, after = (effect["effect"][when]["guesses"][0] for when in ("before", "after"))
    assert before["token"]["text"] == " moo" != after["token"]["text"]
    assert f"{after['probability']:.1%}" in tab.drawn().text("#effect")


def test_pockets_chips_add_and_replace_words(tab):
    words = tab.open(**COW | {"prompt": "the dog", "detail": "map"}).page.locator("#vocabulary")
    words.get_by_text("says", exact=True).click()
    tab.page.locator("#sentence", has_text="woof").wait_for()
    tab.page.locator(".chip", has_text="dog").click()
    words.get_by_text("Replace “dog”").wait_for()
    words.get_by_text("cat", exact=True).click()
    tab.page.locator("#sentence", has_text="meow").wait_for()
    assert tab.settled_state()["prompt"] == "the cat says"


@pytest.mark.parametrize("step", ["embed.sum", "attn.qkv", "attn.weights", "mlp.hidden", "logits"])
def test_pocket_shows_every_number_of_a_step(tab, server, step):
    place = {"step": step, "layer": 0} if step[:3] in ("att", "mlp") else {"step": step}
    head = {"head": 0} if step == "attn.weights" else {}
    values = server.tensors("/api/tensor", model="pocket", prompt=COW["prompt"], **place, **head)
    tab.open(**COW, step=step, present=1)
    cells = [each for each in tips(tab) if each["go"].get("step") == step]
    shown = [float(each["tip"].rpartition("= ")[2]) for each in cells]
    assert sorted(shown) == pytest.approx(sorted(values["values"].flatten().tolist()), abs=1e-5)
