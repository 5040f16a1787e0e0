import json

import pytest

from gptwalk.model.lessons.lessons import LESSONS
from tests.support.browsers import PHONE, downloaded, open_file, save_talk
from tests.support.legibility import COLLISIONS, faults_on_stage, watched

MOE = {"view": "figure", "model": "shakespeare-moe"}
EDITS = json.dumps([{"op": "zero", "step": "attn.mix", "layer": 1}])
FIELD = "#figure-fields input"


def choose(tab, lesson):
    tab.page.click("#lessons")
    tab.page.click(f"#lesson-menu [data-lesson={lesson}]")
    return tab.drawn()


def says(tab, words):
    tab.page.locator("#figure-sentence", has_text=words).wait_for()
    return tab.drawn()


@pytest.mark.parametrize(("screen", "present"), [({}, 0), ({}, 1), (PHONE, 0)])
def test_every_lesson_is_legible(new_tab, screen, present):
    tab = watched(new_tab(**screen))
    for name in LESSONS:
        model = {"model": "shakespeare", "line": "logits"} if name == "growing" else {}
        tab.open(**MOE | model, tab=name, prompt="The unthankful king", numbers=3, present=present)
        assert tab.page.is_hidden("#notice"), name
        assert tab.page.evaluate(COLLISIONS) == [], name
        assert not (present and faults_on_stage(tab)), name


def test_arrows_walk_a_word_to_its_real_ids_and_a_click_starts_another(new_tab, server):
    tab = watched(new_tab(reduced_motion="reduce")).open(**MOE, tab="merges", prompt="so unkind")
    for _ in range(9):  # more than it has, and without waiting
        tab.page.keyboard.press("ArrowRight")
    says(tab, "no pair is in the list")
    ids = server.json("/tokenize", model=MOE["model"], prompt=" unkind")["tokens"]
    written = tab.page.locator("#figure-picture canvas").evaluate("(canvas) => canvas.written")
    assert set(map(str, ids)) <= {each["text"] for each in written}
    assert tab.state["numbers"] == str(len(" unkind") - len(ids))
    assert "ids =" in tab.text("#figure-listing [aria-current]")
    tab.page.click("#chips .chip >> nth=0")
    says(tab, "so starts as 2 pieces")
    tab.page.go_back()
    says(tab, "no pair is in the list")


def test_a_word_is_typed_mended_and_left_by_a_click(tab):
    tab.open(view="figure", tab="neighbours", model="pocket", prompt="the old cow")
    tab.page.fill(FIELD, "<b>zebra")
    says(tab, "no token for").expect_refusals()
    tab.page.fill(FIELD, "dog")
    says(tab, "The nearest to dog")
    tab.page.reload()
    assert says(tab, "The nearest to dog").page.input_value(FIELD) == "dog"
    nearest = tab.page.locator("#figure-picture .links button").first
    name = nearest.get_attribute("aria-label").split(":")[0]
    nearest.click()
    assert says(tab, f"The nearest to {name}").page.input_value(FIELD) == ""
    tab.page.click("#views [name=why]")
    assert "token" not in tab.drawn().state


def test_the_cache_lesson_writes_what_write_does_and_sets_edits_aside(tab, server):
    ask = {"model": "shakespeare", "prompt": "Good morrow,", "seed": 5, "temperature": 2}
    lines = server.post("/api/write", **ask, top_k=5, top_p=0.95, max_tokens=3).text.splitlines()
    third = json.loads(lines[2])["text"].replace(" ", "·").replace("\n", "↵")
    tab.open(view="figure", tab="growing", **ask, line="logits", edits=EDITS)
    assert "Edits do not apply" in tab.text("#figure-sentence")
    assert tab.page.is_hidden("#edits")
    assert tab.page.is_hidden("#break")
    assert tab.press("PageDown").state["numbers"] == "3"
    tab.page.get_by_text("logits", exact=True).first.click()
    says(tab, f"The model writes {third}.")
    assert tab.open(view="figure", tab="parting", **ask, edits=EDITS).page.is_visible("#edits")


def test_a_model_that_does_not_suit_leads_to_one_that_does(tab):
    tab.open(view="figure", tab="merges", model="shakespeare").expect_refusals()
    tab.page.get_by_text("Switch to shakespeare-moe").click()
    says(tab, "starts as")
    tab.open(**MOE, tab="growing").expect_refusals()
    tab.page.get_by_text("Switch to shakespeare", exact=True).click()
    says(tab, "To write token 2")


def test_the_menu_fits_a_phone_and_keeps_what_suits(new_tab):
    tab = new_tab(**PHONE | {"viewport": {"width": 320, "height": 568}})
    tab.open(model="shakespeare", prompt="My own words")
    tab.page.click("#lessons")
    for part in ("nav", "#lesson-menu"):
        assert tab.page.locator(part).evaluate("(each) => each.scrollWidth <= each.clientWidth")
    tab.page.click("#glossary-open")
    assert tab.page.is_visible("#glossary")
    tab.press("Escape")
    for lesson, model, prompt in [
        ("growing", "shakespeare", "My own words"),
        ("backward", "shakespeare", "My own words"),
        ("merges", "gpt2", "My own words"),
        ("experts", "shakespeare-moe", "Good morrow"),
        ("parting", "shakespeare-moe", "She sat"),
    ]:
        state = choose(tab, lesson).state
        assert (state["model"], state["prompt"][: len(prompt)]) == (model, prompt)
        assert tab.page.is_hidden("#notice")
    state = choose(tab.open(model="shakespeare-moe-chat"), "chat").state
    assert (state["view"], state["model"]) == ("write", "shakespeare-moe-chat")


def test_an_exported_talk_steps_its_lessons_with_no_server(new_tab, tmp_path):
    scenes = [
        f'text = "{text}"\nadvance = 2\nmoment = {{ view = "figure", prompt = "the cow", {rest} }}'
        for text, rest in [
            ("{characters} to {pieces}", 'model = "bigram", tab = "learning", words = ["abc abc"]'),
            ("{plain} or {cached}", 'model = "pocket", tab = "growing"'),
        ]
    ]
    live = new_tab().open(talk=save_talk(*scenes))
    live.page.click("#talks-open")
    copy = open_file(new_tab, downloaded(live, "#talk-export", tmp_path / "talk.html"))
    assert copy.page.is_disabled(FIELD)
    assert copy.press("PageDown", "PageDown").text("#scene-text").strip() == "7 to 3"
    assert copy.press(*["PageDown"] * 3).text("#scene-text").strip() == "3 or 1"
    assert "values =" in copy.text("#figure-listing [aria-current]")
    copy.page.click("#lessons")
    assert copy.page.locator("#lesson-menu button:visible").all_inner_texts() == ["Glossary"]
