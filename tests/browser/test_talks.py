import re
from itertools import pairwise

import pytest

from gptwalk.server.talks import library
from gptwalk.server.talks.format import Moment
from tests.support.legibility import faults_on_stage, watched
from tests.support.servers import running_server

TOUR = library.read(library.find("tour")).talk.scene
ROWS = next(scene for scene in TOUR if scene.title.startswith("A row for what"))
MARKUP = "<img src=x onerror=alert(1)></script>"


def click_to(tab, scene, beat, key="PageDown"):
    tab.page.keyboard.press(key)
    at = "new URLSearchParams(location.hash.slice(1))"
    tab.until(f"+{at}.get('scene') === {scene} && +{at}.get('beat') === {beat}")
    return tab.drawn()


@pytest.mark.parametrize("name", library.SHIPPED)
def test_a_shipped_talk_is_given_by_clicker_alone_offline(new_tab, tmp_path, name):
    offline = {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path), "GPTWALK_HOME": str(tmp_path)}
    opened = library.read(library.SHIPPED[name])
    scenes = opened.talk.scene
    numbers = opened.numbers or range(len(scenes))
    with running_server(env=offline) as server:
        tab = watched(new_tab(server.url)).open(talk=name, present=1)
        for number, scene in zip(numbers, scenes, strict=True):
            for beat in range(1 + bool(scene.question) + scene.advance + len(scene.click)):
                if number or beat:
                    click_to(tab, number, beat)
                if scene.moment.corpus and beat:
                    tab.page.wait_for_selector("#snapshots button:nth-child(2)")
                said = tab.text("#scene-text")
                found = (faults_on_stage(tab), "{" in said, "NaN" in said)
                assert found == ({}, False, False), (scene.title, beat)
                if scene.answer:
                    assert (max(re.split(r"{\w+}", scene.answer), key=len) in said) == bool(beat)
        click_to(tab, numbers[-2], 0, "PageUp")
        tab.page.close()


@pytest.mark.parametrize(
    ("number", "title"),
    [(1, "Your guess first"), (4, "B, T and C"), (20, "Cut one residual"), (35, "Now read it")],
)
def test_a_released_link_still_opens_its_scene(tab, number, title):
    assert tab.open(talk="tour", scene=number).text("#scene-title") == title
    tab.page.reload()
    assert (tab.drawn().text("#scene-title"), tab.state["scene"]) == (title, str(number))


def test_every_chapter_but_the_last_has_a_question_that_the_model_answers():
    starts = [n for n, scene in enumerate(TOUR) if scene.chapter]
    assert len(starts) == 17
    for start, stop in pairwise(starts):
        assert any("{" in (scene.answer or "") for scene in TOUR[start:stop]), TOUR[start].chapter


def test_a_revealed_answer_is_the_models(tab, shakespeare):
    tab.open(talk="tour", scene=1)
    chances = shakespeare.next_logits(shakespeare.encode("KING RICHAR")).softmax(0)
    answer = f"It says {shakespeare.decode([int(chances.argmax())])}, with a chance of "
    assert answer not in tab.text("#scene-text")
    assert answer in click_to(tab, 1, 1).text("#scene-text")


@pytest.mark.parametrize("size", [(1280, 720), (1024, 768), (1920, 1080)])
def test_presenting_fits_the_projector(new_tab, size):
    tab = watched(new_tab(viewport=dict(zip(("width", "height"), size, strict=True))))
    for state in (
        {},
        {"step": "mlp.out", "detail": "idea", "layer": 9},
        {"step": "crop"},
        {"step": "attn.weights", "layer": 9, "head": 9},
        {"step": "sample.draw"},
        {"view": "heads"},
        {"view": "why", "tab": "attribution"},
    ):
        assert faults_on_stage(tab.open(model="gpt2", present=1, **state)) == {}, state


def test_blanking_the_audiences_prompt_and_the_notes_window(tab):
    tab.open(talk="tour", scene=7, present=1)
    with tab.page.expect_popup() as opened:
        tab.page.keyboard.press("n")
    notes = opened.value
    notes.get_by_text(ROWS.notes).wait_for()
    assert TOUR[TOUR.index(ROWS) + 1].title in notes.text_content("#next")
    notes.keyboard.press("PageDown")
    tab.until("location.hash.includes('embed.position')")

    assert tab.press(".").page.is_visible("#blank")
    assert tab.press("PageDown").page.is_hidden("#blank")
    assert tab.state["step"] == "embed.position"
    tab.page.keyboard.press("a")
    tab.page.keyboard.type("the dog says\n")
    tab.until("location.hash.includes('dog+says')")
    assert tab.press("PageDown").settled_state()["step"] == "embed.sum"
    notes.get_by_text("R returns to the talk").wait_for()
    assert tab.press("r").state["prompt"] == ROWS.moment.prompt


def test_the_page_stays_where_it_was_while_the_server_restarts(new_tab):
    with running_server() as first:
        tab = new_tab(first.url).open(talk="tour", scene=19, present=1)
    tab.page.keyboard.press("ArrowDown")
    tab.page.keyboard.press("ArrowUp")
    tab.page.get_by_text("server does not answer").wait_for()
    with running_server("--port", first.url.rpartition(":")[2]):
        tab.page.wait_for_selector("#notice", state="hidden")
        assert (tab.drawn().state["scene"], tab.state["step"]) == ("19", "mlp.norm")
        tab.expect_refusals()
        tab.page.close()


def test_moments_become_a_talk_that_replays_them_with_markup_as_text(tab):
    page, states = tab.page, []
    for n, state in enumerate(
        [
            {"prompt": MARKUP, "step": "attn.weights", "layer": 3, "row": 2, "seed": 7},
            {"view": "why", "tab": "attribution", "edits": '[{"op":"zero","step":"mlp.out"}]'},
        ]
    ):
        tab.open(model="gpt2", **state)
        states.append(tab.state)
        page.click("#talks-open")
        if not n:
            page.click("#talk-new")
        page.click("#scene-add")
        page.locator("#scenes [name=text]").nth(n).fill(f"{MARKUP} {n}")
        page.keyboard.press("Tab")
        page.click("#talks form button:last-child")
    page.click("#talks-open")
    page.locator("#scenes [name=up]").last.click()
    with page.expect_download() as saved:
        page.click("#talk-download")

    page.reload()
    page.click("#talks-open")
    page.set_input_files("#talk-file", {"name": "t.toml", "mimeType": "", "buffer": b"a = "})
    page.get_by_text("t.toml is not a talk").wait_for()
    page.set_input_files("#talk-file", saved.value.path())
    page.wait_for_selector("#talk-status:not(.failed)")
    page.click("#talk-start")
    page.wait_for_selector("#guide")
    assert tab.drawn().text("#scene-text").strip() == f"{MARKUP} 1"
    assert tab.state.items() >= states[1].items()
    assert click_to(tab, 1, 0).state.items() >= states[0].items()
    assert page.locator("img").count() == 0
    tab.expect_refusals()


def test_a_scene_can_hold_every_key_of_the_pages_state(tab):
    script = "import('./static/js/core/url.js').then((url) => Object.keys(url.DEFAULTS))"
    of_the_talk = {"talk", "scene", "beat", "aside", "present"}
    assert set(tab.open().page.evaluate(script)) - of_the_talk == set(Moment.model_fields)


def test_a_scenes_clicks_pass_over_the_qkv_line_unless_it_starts_there(tab):
    scene = '[[scene]]\ntitle = "a"\nadvance = 2\nmoment = {{ view = "walk", step = "{}" }}\n'
    head = 'format = "gptwalk-talk"\nversion = 1\ntitle = "Clicks"\n'
    name = library.add(head + scene.format("attn.norm") + scene.format("attn.qkv"), "a").name
    tab.open(talk=name)
    keys = ["PageDown"] * 4 + ["PageUp"]
    visited = [tab.press(key).settled_state()["step"] for key in keys]
    assert visited == ["attn.q", "attn.k", "attn.qkv", "attn.q", "attn.qkv"]
