"""Presenter mode, as the back row sees it."""

import io

import pytest
from PIL import Image

from tests.support.browsers import downloaded, open_file, save_talk
from tests.support.legibility import COLLISIONS, faults_on_stage, watched

STORE = "When Mary and John went to the store, John gave a drink to"


@pytest.mark.parametrize(
    ("model", "prompt", "layer"),
    [("pocket", "the little old duck often says", 0), ("gpt2", STORE, 9)],
    ids=["pocket", "gpt2"],
)
def test_no_type_is_under_18_px_at_any_step_or_level(new_tab, server, model, prompt, layer):
    tab = watched(new_tab(reduced_motion="reduce"))
    for step in server.json("/api/trace", model=model, prompt=prompt)["steps"]:
        for detail in ("map", "idea", "numbers"):
            moment = {"step": step["name"], "layer": layer, "detail": detail}
            tab.open(model=model, prompt=prompt, present=1, **moment)
            assert (faults_on_stage(tab), tab.page.evaluate(COLLISIONS)) == ({}, []), moment


def test_the_check_finds_the_small_type_of_a_desk(tab):
    faults = faults_on_stage(watched(tab).open(step="attn.weights"))
    assert {"small", "code"} <= set(faults)


def test_a_scene_leaves_off_the_panels_that_it_hides(tab):
    name = save_talk('moment = { step = "attn.q", detail = "idea", hide = ["code", "tokens"] }')
    panels = ("#listing", "#chips", "#sentence")
    for present, shown in ((1, [False, False, True]), (0, [True] * 3)):
        tab.open(talk=name, present=present)
        assert [tab.page.is_visible(panel) for panel in panels] == shown


def test_the_spotlight_dims_all_but_the_part_under_the_pointer(new_tab):
    tab = new_tab(reduced_motion="reduce").open(step="attn.weights", detail="idea", present=1)
    line = tab.page.locator(".line[aria-current]")
    box = line.bounding_box()

    def brightness():
        screen = Image.open(io.BytesIO(tab.page.screenshot())).convert("L")
        corner = box["x"] + box["width"] - 4, box["y"] + 4
        return [screen.getpixel(at) for at in (corner, (4, 400))]

    line.hover()
    before = brightness()
    tab.press("s")
    lit, dimmed = brightness()
    assert (lit, dimmed < before[1] / 2) == (before[0], True)
    tab.press("s")
    assert brightness() == before


def test_a_slide_is_made_in_the_dialog_and_goes_into_an_export(new_tab, tmp_path):
    Image.new("RGB", (4000, 3000), "teal").save(tmp_path / "photo.png")
    tab = watched(new_tab()).open()
    page = tab.page
    page.click("#talks-open")
    page.wait_for_selector("#scenes li")
    page.click("#talk-new")
    page.wait_for_selector("#scenes li", state="detached")  # the dialog then changes its size
    page.click("#slide-add")
    page.fill("#scenes [name=text]", "First <b>line</b>\nSecond line")
    page.fill("#scenes [name=formula]", r"\frac{q \cdot k}{\sqrt{d}}")
    page.set_input_files("#scenes [name=image]", tmp_path / "photo.png")
    page.wait_for_selector("#scenes [name=no-image]")
    copy = open_file(new_tab, downloaded(tab, "#talk-export", tmp_path / "talk.html"))
    for each in (tab, copy):
        each.page.wait_for_selector("#slide-formula")
        lines = each.page.locator("#slide li").all_text_contents()
        assert lines == ["First <b>line</b>", "Second line"]
        assert each.page.locator("#slide-image img").evaluate("i => i.naturalHeight") == 900
    tab.open(talk=tab.state["talk"], present=1)
    assert (faults_on_stage(tab), page.is_visible("#slide-image")) == ({}, True)
