"""A talk survives the stage, and an export shows what the talk showed."""

import os
import subprocess

from tests.support.browsers import downloaded, open_file, save_talk
from tests.support.servers import running_server

KEY = "a-presenters-key"
NO_MASK = '[{"op":"skip","step":"attn.masked"}]'


def test_an_export_has_its_written_text_and_sliders_that_move(new_tab, tmp_path):
    name = save_talk(
        'moment = { view = "write", prompt = "ROMEO:" }',
        'moment = { view = "figure", tab = "softmax", prompt = "lord", numbers = [0, 0, 0, 0] }',
    )
    live = new_tab().open(talk=name)
    live.page.wait_for_selector(".running.paused")
    written = live.text("#branches .running")
    live.page.click("#talks-open")
    copy = open_file(new_tab, downloaded(live, "#talk-export", tmp_path / "talk.html"))
    copy.page.wait_for_selector(".running.paused")
    assert copy.text("#branches .running") == written
    for tab in (copy, live):
        tab.press("PageDown").page.wait_for_selector("#figure-sliders input")
        before = tab.text("#figure-sentence")
        tab.page.locator("#figure-sliders input").nth(1).press("End")
        assert tab.drawn().text("#figure-sentence") != before
    assert copy.text("#figure-sentence") == live.text("#figure-sentence")
    copy.page.click("#present")
    assert len(copy.press("n").page.context.pages) == 1


def test_a_click_while_the_server_is_away_lands_once_it_is_back(tab):
    tab.open(talk=save_talk('advance = 2\nmoment = { view = "walk", step = "attn.scores" }'))
    tab.page.route("**/api/**", lambda route: route.abort())
    tab.page.evaluate("location.hash += '&present=1&prompt=Away'")
    tab.page.get_by_text("server does not answer").wait_for()
    tab.press("PageDown")
    tab.page.unroute("**/api/**")
    tab.page.wait_for_selector("#notice", state="hidden")
    assert tab.drawn().text("#headline") == "No token may look at its future"
    tab.expect_refusals()


def test_the_tours_words_follow_the_model_that_it_offers(tab):
    for scene in (0, 3):
        assert "one word" in tab.open(talk="tour", scene=scene).text("#scene-text")
        tab.page.click("#scene-offer")
        assert "a word or a piece" in tab.drawn().text("#scene-text")
        assert "gpt2" in tab.text("#scene-text")
    tab.open(talk="tour", scene=15).page.click("#scene-offer")
    assert tab.drawn().state["step"] == "attn.scores"


def test_the_audiences_prompt_has_no_edits_and_r_returns_to_the_very_click(tab):
    edit = '{ op = "skip", step = "attn.masked" }'
    name = save_talk(
        f'advance = 2\nmoment = {{ view = "walk", step = "attn.q", edits = [{edit}] }}'
    )
    before = tab.open(talk=name, present=1).press("PageDown").settled_state()
    tab.press("a").page.keyboard.type("Hello\n")
    aside = tab.settled_state()
    assert (aside["prompt"], "edits" in aside) == ("Hello", False)
    tab.page.reload()
    assert tab.drawn().press("r").settled_state() == before


def test_a_presenter_stays_one_on_their_own_link_and_their_curl_runs(new_tab):
    with running_server("--key", KEY) as server:
        tab = new_tab(server.url, permissions=["clipboard-read", "clipboard-write"])
        tab.open(key=KEY, step="attn.weights")
        copied = {}
        for button in ("#copy-link", "#copy-curl", "#invite"):
            tab.page.click("#share")
            tab.page.click(button)
            copied[button] = tab.page.evaluate("navigator.clipboard.readText()")
        tab.page.evaluate("document.querySelector('#invitation').removeAttribute('closedby')")
        tab.page.mouse.click(3, 3)  # as in Safari, which has no `closedby`
        assert tab.page.is_hidden("#qr")
        env = os.environ | {"GPTWALK_KEY": KEY, "no_proxy": "*"}
        printed = subprocess.check_output(["sh", "-c", copied["#copy-curl"]], env=env, text=True)
        assert f'"value":{tab.text("#cell-value")[:6]}' in printed
        tab.page.goto("about:blank")
        tab.page.goto(copied["#copy-link"])
        tab.drawn().page.click("#share")
        tab.page.wait_for_selector("#invite")
        tab.page.close()


def test_a_saved_picture_says_that_it_is_edited(tab, tmp_path):
    tab.open(step="attn.mix", edits=NO_MASK).page.click("#share")
    svg = downloaded(tab, "#save-svg", tmp_path / "a.svg").read_text()
    assert "This pass is edited. No causal mask" in svg
