"""Prompts, models and links, good and bad."""

import re
import socket

import pytest

from tests.support.servers import running_server

MARKUP = '<img src=x onerror="console.error(1)"></script>'


def chips(tab):
    return tab.page.locator("#chips .chip").all_text_contents()


def test_typing_replaces_the_example_and_back_brings_it_back(tab):
    example = chips(tab.open())
    tab.page.keyboard.type("Hi there")
    tab.press("Enter")
    assert "".join(chips(tab)) == "Hi·there"
    tab.page.keyboard.type("s")
    assert "".join(chips(tab.press("Enter"))) == "Hi·theres"
    tab.page.go_back()
    tab.page.go_back()
    assert chips(tab.drawn()) == example


def test_an_example_and_a_model_can_be_picked(tab):
    tab.open().page.click("#model")
    tab.page.locator("#model-menu button", has_text="openai-community/gpt2 on").click()
    assert "124M" in tab.drawn().text("#model")
    tab.page.get_by_role("button", name="Examples").click()
    tab.page.get_by_role("button", name="Tokens that split a character").click()
    tab.drawn()
    assert [chip for chip in chips(tab) if "🙂" in chip] != []
    assert all("\\x" in chip for chip in chips(tab) if "🙂" in chip)


def test_unknown_characters_are_marked_and_can_be_fixed(tab):
    tab.open(prompt="Act 1 “go”")
    assert tab.page.locator("#notice mark").all_text_contents() == ["1", "“", "”"]
    assert not tab.page.is_visible("#picture")
    tab.page.get_by_role("button", name="Fix the prompt").click()
    assert tab.drawn().state["prompt"] == "Act  'go'"
    tab.page.go_back()
    tab.page.get_by_role("button", name="Switch to GPT-2").click()
    assert (tab.drawn().state["model"], tab.state["prompt"]) == ("gpt2", "Act 1 “go”")
    assert tab.page.is_visible("#picture")
    tab.expect_refusals()


def test_an_empty_prompt_starts_from_the_start_token(tab):
    assert chips(tab.open(prompt="")) == ["↵"]


@pytest.mark.parametrize("view", ["walk", "heads", "write"])
def test_markup_stays_text(tab, view):
    tab.open(view=view, model="gpt2", prompt=MARKUP)
    assert "".join(chips(tab)).replace("·", " ") == MARKUP
    tab.open(model=MARKUP)
    assert "<img" in tab.text("#notice")
    assert tab.page.locator("img").count() == 0
    tab.expect_refusals()


def test_a_link_that_cannot_be_followed_says_which_parts(tab):
    tab.open(step="attn.wieghts", layer=99, temperature=-1, row="x")
    for part in ("step=attn.wieghts", "layer=99", "temperature=-1", "row=x"):
        assert part in tab.text("#notice")
    assert tab.page.is_visible("#picture")


def test_share_copies_a_link_that_names_the_model_and_the_prompt(new_tab):
    tab = new_tab(permissions=["clipboard-read", "clipboard-write"]).open(step="mlp.up", layer=1)
    tab.page.click("#share")
    tab.page.click("#copy-link")
    tab.page.wait_for_selector("text=Copied")
    other = new_tab()
    other.page.goto(tab.page.evaluate("navigator.clipboard.readText()"))
    assert other.drawn().state["model"] == "shakespeare"
    assert other.state["prompt"]
    assert other.pixels() == tab.pixels()


def test_requests_for_a_prompt_that_was_typed_over_are_cancelled(tab):
    tab.open()
    tab.page.route("**/api/trace", lambda route: None, times=1)  # never answered
    with tab.page.expect_request("**/api/trace"):
        tab.page.keyboard.type("A")
    with tab.page.expect_event("requestfailed") as cancelled:
        tab.page.keyboard.type("h")
    assert cancelled.value.post_data_json["prompt"] == "A"
    assert chips(tab.drawn()) == ["A", "h"]


def test_a_download_waits_for_a_click_and_its_failure_says_what_to_do(new_tab, tmp_path):
    with socket.socket() as closed:  # bound but not listening, so it refuses
        closed.bind(("127.0.0.1", 0))
        hub = {"HF_ENDPOINT": f"http://127.0.0.1:{closed.getsockname()[1]}"}
        with running_server(env=hub | {"HF_HUB_CACHE": str(tmp_path)}) as server:
            tab = new_tab(server.url).open(model="distilgpt2")
            assert "354 MB" in tab.text("#notice")
            tab.page.get_by_role("button", name="Download", exact=True).click()
            tab.page.get_by_role("button", name="Try again").wait_for()
            assert "distilgpt2" in tab.text("#notice")
            tab.page.get_by_role("button", name="Use the default model").click()
            assert tab.drawn().page.is_visible("#picture")


def test_the_page_carries_on_when_the_server_comes_back(tab):
    tab.open(step="mlp.up", layer=1)
    tab.page.route("**/api/**", lambda route: route.abort())
    tab.press("Shift+ArrowRight")
    assert "does not answer" in tab.text("#notice")
    tab.page.unroute("**/api/**")
    tab.page.wait_for_selector("#notice", state="hidden")
    assert tab.drawn().text("#announcement").startswith("Block 2. Each row widens")
    tab.expect_refusals()


def test_a_very_long_token_is_whole_in_the_prompt_and_cut_in_a_caption(tab):
    tab.open(model="gpt2", prompt="Name:" + "_" * 64, step="embed.token")
    assert tab.page.locator("#chips .chip").last.text_content() == "_" * 64
    assert set(re.findall("_+…?", tab.text("#sentence"))) == {"_" * 12 + "…"}
