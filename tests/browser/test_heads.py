import pytest
import torch

PROMPT = "When Mary and John went to the store, John gave a drink to"


@pytest.fixture(scope="module")
def attention(gpt2, reference_gpt2):
    ids = torch.tensor([gpt2.encode(PROMPT)])
    return torch.cat(reference_gpt2(ids, output_attentions=True).attentions)


def paint(tab):
    return tab.page.locator("#head-text span").evaluate_all(
        "spans => spans.map((span) => parseFloat(span.style.getPropertyValue('--paint')) || 0)"
    )


def test_hover_previews_a_head_and_a_click_locks_it(tab, attention):
    tab.open(view="heads", model="gpt2", prompt=PROMPT)
    tab.page.locator("#head-grid").hover(position={"x": 300, "y": 300})
    tab.page.wait_for_selector("#head-title:has-text('click to lock')")
    assert "layer" not in tab.state
    previewed = tab.text("#head-title")
    tab.page.mouse.down()
    tab.page.mouse.up()
    tab.drawn().page.mouse.move(0, 0)
    layer, head = int(tab.state["layer"]), int(tab.state["head"])
    assert previewed.startswith(f"Block {layer}, head {head} ")
    assert tab.text("#head-title") == f"Block {layer}, head {head}"
    row = attention[layer, head, -1]
    assert paint(tab) == pytest.approx((100 * row / row.max()).tolist(), abs=0.6)


def test_hiding_the_first_token_spends_the_colours_on_the_rest(tab, attention):
    tab.open(view="heads", model="gpt2", prompt=PROMPT, layer=7, head=2, row=9)
    before = tab.pixels("#head-grid")
    tab.page.get_by_label("Hide the first token").check()
    row = attention[7, 2, 9, 1:]
    assert paint(tab.drawn()) == pytest.approx([0, *(100 * row / row.max()).tolist()], abs=0.6)
    assert tab.pixels("#head-grid") != before


def test_the_keys_reach_every_head_and_its_line_in_walk(tab, attention):
    tab.open(view="heads", model="gpt2", prompt=PROMPT, layer=3, head=11)
    tab.press("ArrowRight", "Shift+ArrowRight", "ArrowUp", "Enter")
    assert "softmax" in tab.text("[aria-current=step]")
    expected = attention[5, 0, 12, 1:].max().item()
    assert float(tab.text("#cell-value")) == pytest.approx(expected, abs=1e-4)


def test_the_grid_fills_in_without_holding_up_the_locked_head(tab):
    held = []
    tab.page.route("**/api/heads", lambda route: held.append(route))
    with tab.page.expect_request("**/api/heads"):
        tab.page.goto(f"{tab.url}/#view=heads&layer=2")
    assert tab.text("#head-title") == "Block 2, head 0"
    empty = tab.pixels("#head-grid")
    with tab.page.expect_request("**/api/heads"):
        held[0].continue_()
    assert tab.pixels("#head-grid") != empty


def test_a_model_without_attention_says_so(tab):
    assert tab.open(view="heads", model="bigram").page.is_visible("#no-heads")


def test_only_a_head_that_splits_its_attention_evenly_is_said_to(tab):
    def said(**state):
        return "even split" in tab.open(view="heads", **state).text("#head-sentence")

    assert said()
    assert not said(layer=3, head=3)
    assert not said(edits='[{"op": "zero", "step": "attn.weights"}]')
