"""Two places never give two answers, and a control acts on what is selected."""

import json
import re

import pytest

from tests.support.browsers import regions

STORE = "When Mary and John went to the store, John gave a drink to"
CHANCES = r"\S+% from the model, and \S+% after the sampler"


def edits_of(tab):
    return json.loads(tab.drawn().settled_state()["edits"])


def test_write_and_walk_give_a_picked_token_the_same_two_chances(tab):
    tab.open(view="write", prompt="To b", branches="0.8_5_0.95_2_47").press("ArrowRight")
    tab.page.get_by_text("after the sampler").wait_for()
    [chances] = re.findall(CHANCES, tab.text("#inspected"))
    assert f"went on with i: {chances}" in tab.press("Enter").text("#sentence")
    assert tab.text("#next") == "i"


def test_an_operand_that_spans_the_heads_leads_to_its_own_head(tab):
    tab.open(model="gpt2", prompt=STORE, step="attn.out", layer=9)
    strips = [each for each in regions(tab) if each.get("tip", "").startswith("input[")]
    index = int(re.search(r"\d+", strips[0]["tip"])[0])
    tab.page.mouse.click(*strips[0]["at"])
    state = tab.drawn().state
    assert state["step"] == "attn.mix"
    assert 64 * int(state["head"]) + int(state["col"]) == pytest.approx(index, abs=6)


def test_break_acts_on_the_selected_cell_and_the_highlighted_head(tab):
    tab.open(view="heads", layer=1, head=2, row=6, col=3).page.click("#break")
    tab.page.get_by_text("Drag a score").click()
    tab.until("location.hash.includes('edits')")
    assert [(e["layer"], e["head"], e["row"], e["col"]) for e in edits_of(tab)] == [(1, 2, 6, 3)]
    assert tab.open(step="attn.weights", row=2, col=5).page.is_hidden("#drag-score")

    tab.open(view="why", tab="attribution", model="gpt2", prompt=STORE).page.click("#break")
    question = [tab.page.input_value(f"#why-{key}") for key in ("token", "rival")]
    layer, head = re.search(r"[Hh]ead (\d+)\.(\d+)", tab.text("#why-sentence")).groups()
    tab.page.get_by_text(f"Head off in block {layer}, head {head}").click()
    tab.drawn().page.click("#break")
    tab.page.get_by_text("No positions").click()
    assert len(edits_of(tab)) == 2
    assert [tab.page.input_value(f"#why-{key}") for key in ("token", "rival")] == question


def test_a_cell_of_the_lens_keeps_the_question(tab):
    token = tab.open(view="why", prompt="To be, or n").page.input_value("#why-token")
    assert tab.press("ArrowLeft", "ArrowLeft").page.input_value("#why-token") == token


def test_a_patch_names_the_block_that_it_enters_and_is_listed_once(tab):
    ask = {"prompt": "To be", "source": "To go", "step": "mlp.residual", "layer": 1, "row": 3}
    for edits in ("[]", None):
        tab.open(view="why", tab="patching", **ask, edits=edits or tab.state["edits"])
        tab.page.wait_for_selector("#patching-progress", state="hidden")
        assert "enters block 2" in tab.text("#why-sentence")
        tab.page.click("#why-apply")
        assert len(edits_of(tab)) == 1
    assert "into block 2, position 3" in tab.text("#edit-list")


def test_tips_give_the_shapes_that_ran_and_the_listings_own_modules(tab):
    def tip(step, line, name):
        tab.open(prompt="Go on. " * 47, step=step).page.mouse.move(0, 0)
        tab.page.locator(".line", has_text=line).get_by_text(name, exact=True).last.hover()
        tab.page.wait_for_selector("#tip")
        return tab.text("#tip")

    assert "of shape 256" in tip("embed.token", "token_table", "ids")
    assert "of shape 65" in tip("sample.top_k", "next_logits", "logits")
    assert "a Linear" in tip("mlp.up", "block.mlp_up", "mlp_up")


def test_the_training_step_says_when_a_change_can_be_seen(tab):
    ask = {"view": "train", "tab": "step", "line": "train.update"}
    said = [tab.open(**ask, boost=boost).text("#lesson-sentence") for boost in (0.1, 1000)]
    assert ["too little to see" in each for each in said] == [True, False]


@pytest.mark.parametrize(
    ("state", "named"),
    [
        ({"step": "attn.weights", "col": 99}, "col=99"),
        ({"step": "attn.weights", "rows": "90.99"}, "rows=90,99"),
        ({"view": "why", "tab": "how"}, "tab=how"),
        ({"view": "train", "tab": "step", "matrix": 999}, "matrix=999"),
        ({"talk": "tour", "scene": 999}, "scene=999"),
    ],
)
def test_a_link_that_asks_for_too_much_says_so(tab, state, named):
    assert named in tab.open(**state).text("#notice")


def test_two_listings_differ_by_their_code_and_not_by_their_comments(tab):
    marked = tab.open(view="figure", tab="listings").page.locator(".line.differs")
    assert marked.filter(has_text="block.rotate").count() == 2
    assert marked.filter(has_text="block.qkv").count() == 0
