"""No dead ends."""

from gptwalk.model.library.catalog import SMOLLM2
from gptwalk.server.talks import library
from tests.support.browsers import PHONE, save_talk
from tests.support.hub import running_hub
from tests.support.servers import running_server
from tests.support.toys import save_as_hugging_face


def test_picking_the_end_token_ends_an_answer_and_a_long_prompt_can_be_cut(new_tab):
    with running_server("--model", SMOLLM2) as server:
        tab = new_tab(server.url)
        prompt = server.json("/api/chat_prompt", model=SMOLLM2, question="Say yes.")["prompt"]
        ids = ".".join(map(str, server.json("/tokenize", prompt="Yes. It")["tokens"]))
        tab.open(view="write", prompt=prompt, branches=f"0.8_5_0.95_2_{ids}")
        tab.page.wait_for_selector(".running.paused")
        tab.press(*["ArrowRight"] * 3).page.locator("#alternatives").get_by_text("im_end").click()
        tab.page.wait_for_selector(".branch >> nth=1 >> button:disabled")
        assert tab.page.locator(".branch").nth(1).locator(".made").count() == 3

        tab.open(prompt="one two " * 600).page.get_by_text("Keep only its end").click()
        tab.page.wait_for_selector("#notice", state="hidden")
        assert tab.drawn().page.locator("#chips .chip").count() == 900
        tab.expect_refusals()
        tab.page.close()


def test_an_edit_of_a_written_token_waits_while_write_is_open(tab):
    edits = '[{"op":"zero","step":"mlp.out","layer":0,"row":5}]'
    tab.open(prompt="To b", generated="43.1", edits=edits, view="write")
    assert tab.page.is_hidden("#notice")
    tab.page.click("#views [name=walk]")
    assert "position 5" in tab.drawn().text("#edit-list")


def test_the_rest_of_a_kinds_heads_are_a_click_away(new_tab):
    tab = new_tab().open(view="heads", model="gpt2", kind="sink")
    tab.until("document.querySelector('#head-grid button')")
    before = tab.pixels("#head-grid"), tab.text("#head-title")
    tab.page.get_by_role("button", name="more heads").click()
    assert tab.drawn().pixels("#head-grid") != before[0]
    assert tab.text("#head-title") != before[1]


def test_a_zoom_or_a_pause_does_not_spoil_the_next_picture(tab):
    tab.open(step="attn.weights", rows="2.4", cols="2.4").press("ArrowRight")
    assert not {"rows", "cols"} & tab.settled_state().keys()
    assert (
        "t"
        not in tab.open(step="attn.weights", t=0.4)
        .press("Shift+ArrowUp", "Shift+ArrowDown")
        .settled_state()
    )


def test_the_keys_move_the_masks_cell_by_one(tab):
    assert tab.open(prompt="To be, or", step="attn.masked").text("#cell-name") == "scores[4, 5] ="
    assert tab.press(".").text("#cell-name") == "scores[4, 6] ="
    assert (
        tab.open(prompt="To be, or", step="attn.masked").press("ArrowDown").settled_state()["row"]
        == "5"
    )


def test_talks_go_by_their_titles_and_can_be_renamed_and_deleted(tab):
    name = save_talk('moment = { view = "walk" }', title="Old name")
    tab.open(talk=name).page.click("#talks-open")
    tab.page.fill("#talk-title", "New name")
    tab.until("document.querySelector('#talk-names :checked')?.text === 'New name'")
    tab.page.once("dialog", lambda asked: asked.accept())
    tab.page.click("#talk-delete")
    tab.page.wait_for_selector("#talk-title", state="hidden")
    assert name not in library.files()


def test_a_narrow_window_scrolls_by_keyboard(new_tab):
    tab = new_tab(viewport={"width": 500, "height": 500}).open(step="attn.weights")
    tab.press("PageDown").until("scrollY > 100")
    assert tab.state["step"] == "attn.weights"


def test_a_phone_shows_the_shape_and_the_value_and_works_by_touch(new_tab):
    tab = new_tab(**PHONE).open(model="gpt2", prompt="日本語 " + "=" * 64, step="attn.k")
    assert tab.page.evaluate("listing.scrollWidth - listing.clientWidth") < 30
    assert tab.page.locator("#cell-value").bounding_box()["y"] < 700
    assert tab.text("#chips .chip >> nth=0").startswith("‹日›")
    assert tab.page.locator("#chips .chip").last.bounding_box()["width"] < 200
    tab.page.tap("#forward")
    assert tab.drawn().state["step"] == "attn.v"
    tab.page.tap("#views [name=write]")
    tab.page.tap(".made >> nth=1")
    tab.page.tap("#token-to-walk")
    assert tab.drawn().state["step"] == "sample.draw"


def test_a_download_that_fails_says_why_and_can_be_tried_again(new_tab, tmp_path):
    save_as_hugging_face(tmp_path / "model")
    with (
        running_hub(tmp_path / "model", tmp_path / "cache") as hub,
        running_server(env=hub.env) as server,
    ):
        hub.status, hub.headers = 403, {"X-Error-Code": "GatedRepo"}
        tab = new_tab(server.url).open(model="distilgpt2", prompt="a")
        tab.page.get_by_role("button", name="Download").click()
        tab.page.locator("#notice").get_by_text("gated").wait_for()
        hub.status, hub.headers = 200, {}
        tab.page.get_by_role("button", name="Try again").click()
        tab.page.wait_for_selector("#chips .chip")
        assert tab.text("#model-name") == "distilgpt2"
        tab.page.close()
