"""Figures for other people's pages, and a talk as a static site."""

import html
import json
import subprocess
import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from gptwalk.server.talks import library
from gptwalk.server.talks.format import Talk, render
from tests.support.browsers import downloaded, opened_tab, regions, save_talk
from tests.support.servers import GPTWALK

STORE = {"model": "gpt2", "prompt": "When Mary and John went to the store, John gave a drink to"}
HEAD = {**STORE, "step": "attn.weights", "layer": 9, "head": 9}
REVEAL = Path(__file__).parents[2] / "node_modules/reveal.js/dist"
FRAME = '<iframe sandbox="allow-scripts" width="800" height="520" {}></iframe>'


@contextmanager
def hosted(folder):
    """Any web host. Gives its address, and the paths that it has been asked for."""
    asked = []

    class Handler(SimpleHTTPRequestHandler):
        def log_request(self, *_):
            asked.append(self.path.lstrip("/"))

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", asked
        server.shutdown()


@pytest.fixture(scope="module")
def figures(browser, server, tmp_path_factory):
    folder = tmp_path_factory.mktemp("figures")
    moments = {
        "head": HEAD,
        "map": {**STORE, "layer": 9},
        "dice": {"model": "pocket", "prompt": "the", "step": "sample.probs", "detail": "idea"},
    }
    with opened_tab(browser, server.url) as tab:
        for name, moment in moments.items():
            tab.open(**moment).page.click("#share")
            downloaded(tab, "#save-embed", folder / f"{name}.html")
    return folder


def page_of(folder, body):
    (folder / "index.html").write_text(f'<!doctype html><link rel="icon" href="data:,">{body}')


def drawn(frame):
    frame.wait_for_selector("main[aria-busy=false] canvas")
    frame.wait_for_function("progress.value === '1'")
    return frame


def test_one_head_is_small_fills_its_frame_and_explains_any_cell(new_tab, figures, server):
    assert (figures / "head.html").stat().st_size < 500_000
    tab = new_tab(("file:", "data:"), offline=True, viewport={"width": 800, "height": 520})
    tab.page.goto((figures / "head.html").as_uri())
    tab.until("document.getElementById('progress')?.value < 1")  # it plays by itself
    box = drawn(tab.page).locator("canvas").bounding_box()
    assert box["width"] * box["height"] >= 0.6 * 800 * 520
    assert tab.page.locator(".line:visible").count() == 3
    assert tab.page.locator("button:visible:not(.links *)").all_text_contents() == ["Replay"]

    x, y = next(each["at"] for each in regions(tab, root="gptwalk") if "cell" in each)
    tab.page.mouse.move(x - 40, y + 40)
    tab.until("!document.getElementById('cell-name').textContent.includes('[13,')")
    row, col = json.loads(tab.text("#cell-name").removeprefix("weights").removesuffix(" ="))
    expected = server.json("/api/cell", **HEAD, row=row, col=col)["value"]
    assert float(tab.text("#cell-value")) == pytest.approx(expected, rel=1e-6)
    assert "exp(" in tab.text("#arithmetic")


def test_several_share_a_page_in_sandboxes_and_ask_for_nothing(new_tab, figures):
    inline = html.escape((figures / "map.html").read_text())
    sources = ['src="head.html"', 'src="dice.html"', f'srcdoc="{inline}"']
    page_of(figures, "".join(map(FRAME.format, sources)))
    with hosted(figures) as (url, asked):
        tab = new_tab(url, viewport={"width": 1700, "height": 1100}, reduced_motion="reduce")
        tab.page.goto(url)
        head, dice, whole = map(drawn, tab.page.frames[1:])
        before, entries = dice.text_content("#sentence"), tab.page.evaluate("history.length")
        dice.fill("[name=temperature]", "2")
        dice.wait_for_function("(was) => sentence.textContent !== was", arg=before)
        whole.get_by_label("Open block 3").click()  # another picture, which it does not hold
        head.get_by_label("Head 2").click()
        assert "·Mary" in drawn(whole).text_content("#sentence")
        assert drawn(head).text_content("#cell-name") == "weights[13, 1] ="
        assert tab.page.evaluate("history.length") == entries
    assert sorted(asked) == ["", "dice.html", "head.html"]


def test_a_figure_plays_when_its_slide_of_reveal_js_comes_up(new_tab, figures):
    for name in ("reveal.js", "reveal.css"):
        (figures / name).write_bytes((REVEAL / name).read_bytes())
    slides = f"<section>One</section><section>{FRAME.format('src=head.html')}</section>"
    page_of(
        figures,
        f'<link rel="stylesheet" href="reveal.css"><div class="reveal"><div class="slides">{slides}'
        '</div></div><script src="reveal.js"></script><script>Reveal.initialize()</script>',
    )
    with hosted(figures) as (url, _):
        tab = new_tab(url)
        tab.page.goto(url)
        figure = tab.page.frames[1]
        figure.wait_for_selector("main[aria-busy=false]", state="attached")
        tab.page.keyboard.press("ArrowRight")
        figure.wait_for_function("progress.value < 1")
        assert drawn(figure).locator("canvas").evaluate("canvas => canvas.width") > 700


def test_a_whole_export_walks_inside_a_sandbox(new_tab, tmp_path):
    command = [*GPTWALK, "export", "the cow", "--model", "pocket", "--output", tmp_path / "a.html"]
    subprocess.run(command, check=True)
    page_of(tmp_path, FRAME.format(f'srcdoc="{html.escape((tmp_path / "a.html").read_text())}"'))
    tab = new_tab(("file:", "data:"))
    tab.page.goto((tmp_path / "index.html").as_uri())
    frame = drawn(tab.page.frames[1])
    frame.click("#forward")
    frame.get_by_text("Every token gets a lane").first.wait_for()


def test_a_site_loads_scene_by_scene(new_tab, tmp_path):
    prompts = ["the cow says", "the old dog says", "the cat says", "the little duck says"]
    scene = 'notes = "secret"\ntext = "{{guess}}"\nmoment = {{ model = "pocket", prompt = "{}" }}'
    name = save_talk(*map(scene.format, prompts))
    site = tmp_path / "site"
    subprocess.run([*GPTWALK, "export", "--talk", name, "--output", site], check=True)
    with hosted(tmp_path) as (url, asked):
        tab = new_tab(url)
        tab.page.goto(f"{url}/site/")
        assert tab.drawn().text("#scene-text").strip() == "moo"
        assert not any(path.endswith(("scenes/2.js", "passes/3.js")) for path in asked)
        assert (
            sum(
                (tmp_path / (p if p.endswith(".js") else f"{p}index.html")).stat().st_size
                for p in set(asked)
            )
            < 1e6
        )
        tab.page.goto(f"{url}/site/#talk={name}&scene=3")
        tab.until("document.getElementById('scene-text').textContent.includes('quack')")
        # Steps that no scene showed come from the scene's whole pass.
        tab.press(*["ArrowRight"] * 8)
        assert (tab.page.is_hidden("#notice"), tab.state["step"]) == (True, "attn.k")
    from_disk = new_tab(("file:", "data:"), offline=True)
    from_disk.page.goto((site / "index.html").as_uri())
    assert from_disk.drawn().text("#scene-text").strip() == "moo"


def test_the_tours_opening_scenes_with_their_zooms_become_a_site(tmp_path):
    tour = library.read(library.find("tour")).talk
    name = library.add(render(Talk(title="Opening", scene=tour.scene[:12])), "opening").name
    subprocess.run([*GPTWALK, "export", "--talk", name, "--output", tmp_path / "site"], check=True)
    assert (tmp_path / "site/scenes/9.js").exists()
