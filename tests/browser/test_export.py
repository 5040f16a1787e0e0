import subprocess
from xml.etree import ElementTree

import pytest
from PIL import Image

from gptwalk.model.tracing.tables import GENERATE
from gptwalk.server.talks import library
from tests.support.browsers import downloaded, open_file
from tests.support.servers import GPTWALK

PROMPT = "When Mary and John went to the store, John gave a drink to"
MARKUP = "</script><!--<img src=x onerror=alert(1)>"


def export(path, prompt, *options):
    command = [*GPTWALK, "export", prompt, "--output", path, *options]
    return subprocess.run(command, capture_output=True, text=True)


def go(tab, **state):
    tab.page.evaluate("(state) => location.hash = new URLSearchParams(state)", state)
    tab.page.wait_for_timeout(20)
    return tab.drawn()


@pytest.fixture(scope="module")
def walk(tmp_path_factory):
    path = tmp_path_factory.mktemp("export") / "walk.html"
    done = export(path, PROMPT, "--model", "gpt2")
    assert done.returncode == 0, done.stderr
    return path


def test_an_export_says_what_the_live_page_says_at_every_line(new_tab, walk):
    assert walk.stat().st_size < 15e6
    copy, live = open_file(new_tab, walk), new_tab()
    places = [{"step": placed.step.name, "layer": 7} for placed in GENERATE["gpt"].placed()]
    places += [
        {"step": step, "layer": 9, "head": 6, "row": 9, "col": 3}
        for step in ("attn.norm", "attn.scores", "attn.weights", "attn.mix", "mlp.residual")
    ]
    places += [place | {"detail": level} for place in places for level in ("map", "idea")]
    for place in places:
        go(copy, **place)
        live.open(model="gpt2", prompt=PROMPT, **place)
        assert copy.page.is_hidden("#notice"), place
        for part in ["#sentence", *([] if "detail" in place else ["#cell-name", "#arithmetic"])]:
            assert copy.text(part) == live.text(part), place
    assert "Block 9, head 6" in go(copy, view="heads", layer=9, head=6).text("#head-title")
    assert copy.page.is_hidden("#notice")


def test_what_needs_the_live_model_says_so(new_tab, walk):
    copy = open_file(new_tab, walk)
    assert "need the live model" in go(copy, step="mlp.up", row=2).text("#arithmetic")
    assert "needs the live model" in go(copy, prompt="Another").text("#notice")
    copy.page.get_by_text("Go back").click()
    copy.page.wait_for_selector("#notice", state="hidden")


@pytest.mark.slow
def test_export_refuses_a_pass_that_is_too_large_and_a_file_that_exists(tmp_path, walk):
    refusal = export(tmp_path / "a.html", " word" * 300, "--model", "gpt2").stderr
    assert "may be 50 MB. Cut the prompt to" in refusal
    assert not list(tmp_path.iterdir())
    assert "--overwrite" in export(walk, "a").stderr


def test_share_exports_an_edited_pass_with_markup_as_text(new_tab, tmp_path):
    edits = '[{"op":"zero","step":"attn.mix","layer":1}]'
    live = new_tab().open(model="gpt2", prompt=MARKUP, step="attn.mix", layer=1, edits=edits)
    live.page.click("#share")
    copy = open_file(new_tab, downloaded(live, "#save-html", tmp_path / "walk.html"))
    for part in ("#chips", "#headline", "#effect"):
        assert copy.text(part) == live.text(part)
    assert copy.page.locator("img").count() == 0


def test_a_talk_exports_whole_and_without_the_speakers_notes(new_tab, tmp_path):
    moments = [
        '{ view = "figure", tab = "averaging", prompt = "Romeo" }',
        '{ view = "why", tab = "patching", prompt = "To be", source = "To go" }',
        '{ view = "train", tab = "step", prompt = "To be", line = "train.backward" }',
        '{ view = "walk", prompt = "To be", step = "attn.scores" }',
    ]
    scene = (
        '[[scene]]\ntitle = "a"\nnotes = "secret"\ntext = "{} {{loss}}"\nadvance = 1\nmoment = {}\n'
    )
    head = 'format = "gptwalk-talk"\nversion = 1\ntitle = "Exported"\n'
    name = library.add(head + "".join(scene.format(MARKUP, each) for each in moments), "a").name
    live = new_tab().open(talk=name)
    live.page.click("#talks-open")
    copy = open_file(new_tab, downloaded(live, "#talk-export", tmp_path / "talk.html"))
    for _ in range(2 * len(moments)):
        for tab in (copy, live):
            tab.page.wait_for_timeout(100)
            tab.drawn().page.wait_for_selector("#patching-progress", state="hidden")
        shown = [
            tab.page.locator(".sentence:visible, #scene-text").all_inner_texts()
            for tab in (copy, live)
        ]
        assert shown[0] == shown[1]
        assert copy.page.is_hidden("#notice")
        for tab in (copy, live):
            tab.press("PageDown")
    asked = "import('gptwalk/js/data/embedded.js').then((e) => e.answer('api/talks/open', arg))"
    talk = copy.page.evaluate(f"(arg) => {asked}.then((r) => r.text())", f'{{"name":"{name}"}}')
    assert "Exported" in talk
    assert "secret" not in talk


def test_a_picture_saves_as_a_large_png_and_as_an_svg_with_its_labels(tab, tmp_path):
    tab.open(model="gpt2", prompt="<b> & Mary", step="attn.weights")
    width = tab.page.locator("#picture").bounding_box()["width"]
    tab.page.click("#share")
    image = Image.open(downloaded(tab, "#save-png", tmp_path / "a.png"))
    assert image.width >= 3 * width
    assert len(image.getcolors(2**20)) > 100
    tab.page.click("#share")
    svg = ElementTree.parse(downloaded(tab, "#save-svg", tmp_path / "a.svg"))
    texts = {node.text for node in svg.iter() if node.tag.endswith("text")}
    assert texts >= {"<", "·&", "·Mary", "100%", "masked", tab.text("#headline")}
