"""axe-core's findings, the size of text, and the fit on each screen."""

from pathlib import Path

import pytest

from tests.support.browsers import PHONE

AXE = Path(__file__).parents[2] / "node_modules/axe-core/axe.min.js"
SCREENS = [
    {},
    {"model": "gpt2", "step": "attn.weights", "layer": 9, "head": 9},
    {"step": "sample.draw"},
    {"view": "heads"},
    {"view": "write", "branches": "1_0_1_1_20.21.22*1_0_1_1_20.30"},
    {"view": "why", "tab": "attribution"},
    {"view": "why", "tab": "patching", "edits": '[{"op":"zero","step":"mlp.out","layer":1}]'},
    {
        "step": "attn.scores",
        "edits": '[{"op":"set","step":"attn.scores","row":1,"col":0,"value":2}]',
    },
    {"view": "train"},
    {"view": "train", "tab": "step", "line": "train.update"},
    {"talk": "tour", "scene": 9},
    {"step": "nonsense"},
]
SMALLEST_TEXT = """() => Math.min(...[...document.querySelectorAll("body *")]
    .filter((node) => node.checkVisibility() && node.textContent.trim())
    .map((node) => parseFloat(getComputedStyle(node).fontSize)))"""


def findings(tab):
    tab.page.evaluate(AXE.read_text())
    return [
        (found["id"], [node["target"] for node in found["nodes"]])
        for found in tab.page.evaluate("axe.run()")["violations"]
        if found["impact"] in ("serious", "critical")
    ]


@pytest.mark.parametrize(
    "options",
    [{"color_scheme": "light"}, {"color_scheme": "dark"}, PHONE],
    ids=["light", "dark", "phone"],
)
def test_no_screen_has_a_serious_finding_or_small_text(new_tab, options):
    tab = new_tab(**options)
    for state in SCREENS:
        assert findings(tab.open(**state)) == [], state
        assert tab.page.evaluate(SMALLEST_TEXT) >= 13
    assert findings(tab.press("?")) == []


@pytest.mark.parametrize(("width", "height"), [(1280, 720), (1920, 1080), (1024, 768)])
def test_every_view_fits_without_scrolling_and_canvases_are_sharp(new_tab, width, height):
    tab = new_tab(viewport={"width": width, "height": height}, device_scale_factor=2)
    for state in SCREENS:
        size = "[document.documentElement.scrollWidth, document.documentElement.scrollHeight]"
        assert tab.open(**state).page.evaluate(size) == [width, height]
    canvas = tab.page.locator("#picture canvas")
    assert canvas.evaluate("canvas => canvas.width / canvas.clientWidth") == 2


def test_the_theme_switches_the_picture_too_and_is_remembered(tab):
    light = tab.open().pixels()
    tab.page.click("#theme")
    dark = tab.pixels()
    tab.page.reload()
    assert light != dark == tab.drawn().pixels()


def test_a_request_to_another_host_is_caught_as_a_fault(tab):
    tab.open().page.evaluate("fetch('http://127.0.0.1:9/').catch(() => {})")
    assert "Content Security Policy" in tab.faults[0]
    tab.faults.clear()
