"""Videos and slides from Share and Talks, read back and compared with screenshots of the page."""

import base64
import io

import av
import numpy as np
from PIL import Image, ImageFilter, ImageSequence
from pptx import Presentation
from pypdf import PdfReader

from tests.support.browsers import downloaded, save_talk
from tests.support.servers import wait_for

STEP = {"model": "pocket", "step": "attn.weights", "detail": "idea"}
NOTES = "<b>Ask</b> & wait: 你好, שלום"
# Of the pixels. A changed word or a moved bar is well above it.
NOISE = 1e-4


def choose(tab, **choices):
    tab.page.click("#share")
    tab.page.click("#save-film")
    for name, value in choices.items():
        tab.page.check(f"#film [name={name}][value={value}]")


def saved(tab, path, **choices):
    choose(tab, format=path.suffix[1:], **choices)
    return downloaded(tab, "#film-save", path)


def screenshot(tab):
    tab.page.wait_for_timeout(100)
    return Image.open(io.BytesIO(tab.drawn().page.screenshot()))


def unlike(one, other):
    """The share of pixels that differ by more than the edge of a letter can."""
    assert one.size == other.size
    a, b = (each.convert("RGB").filter(ImageFilter.GaussianBlur(2)) for each in (one, other))
    return (np.abs(np.asarray(a, int) - np.asarray(b, int)).max(2) > 48).mean()


def test_a_videos_frames_are_the_pages_at_the_same_t(new_tab, tmp_path):
    tab = new_tab().open(**STEP, speed=2)
    address = tab.settled_state()
    with av.open(saved(tab, tmp_path / "a.mp4")) as video:
        frames = list(video.decode(video=0))
    assert tab.settled_state() == address
    assert len(frames) == 60  # a second of motion, and a second of rest
    stage = new_tab(device_scale_factor=1.5)
    for n, wrong in ((0, 15), (15, 17), (21, 19), (59, 15)):
        page = screenshot(stage.open(**STEP, present=1, t=min(1, n / 30)))
        assert page.size == (1920, 1080)
        assert unlike(frames[n].to_image(), page) < NOISE, n
        assert unlike(frames[wrong].to_image(), page) > 5 * NOISE, n


def test_a_square_gif_of_a_backward_step_in_the_dark(new_tab, tmp_path):
    state = {**STEP, "step": "logits", "backward": 1, "speed": 4}
    tab = new_tab(color_scheme="dark").open(**state)
    gif = Image.open(saved(tab, tmp_path / "a.gif", shape="square"))
    square = {"viewport": {"width": 1000, "height": 1000}, "device_scale_factor": 1.08}
    stage = new_tab(color_scheme="dark", **square)
    assert gif.size == (1080, 1080)
    assert unlike(gif, screenshot(stage.open(**state, present=1, t=0))) < NOISE
    gif.seek(gif.n_frames - 1)
    assert unlike(gif, screenshot(stage.open(**state, present=1))) < NOISE


def test_a_talk_has_a_slide_for_each_click_that_looks_as_the_stage_does(new_tab, tmp_path):
    Image.new("RGB", (40, 30), "teal").save(file := io.BytesIO(), "PNG")
    image = f"data:image/png;base64,{base64.b64encode(file.getvalue()).decode()}"
    name = save_talk(
        f'notes = "{NOTES}"\ntext = "<i>One</i> & two\\nThree"\nformula = "x^2"\n'
        f'image = "{image}"\nmoment = {{ view = "slide" }}',
        'question = "Why?"\nanswer = "{guess}"\nadvance = 1\nmoment = { model = "shakespeare", '
        f'prompt = "{"To be or not. " * 9}", step = "attn.scores", detail = "idea" }}',
        'advance = 1\nmoment = { view = "write", model = "pocket" }',
        'advance = 1\nmoment = { view = "train" }',
    )
    tab = new_tab().open(talk=name)
    for ending in ("pptx", "pdf"):
        tab.page.click("#talks-open")
        downloaded(tab, f"#talk-export-{ending}", tmp_path / f"talk.{ending}")
    slides, pages = (
        Presentation(tmp_path / "talk.pptx").slides,
        PdfReader(tmp_path / "talk.pdf").pages,
    )
    assert len(slides) == len(pages) == 8
    assert slides[0].notes_slide.notes_text_frame.text == NOTES
    assert pages[0].annotations[0].get_object()["/Contents"] == NOTES
    assert "<i>One</i> & two" in pages[0].extract_text()
    assert not tab.page.evaluate("fetch('api/training').then((r) => r.json())")["running"]
    stage = new_tab(device_scale_factor=1.5, reduced_motion="reduce").open(talk=name, present=1)
    for n in range(6):
        stage.until("!document.querySelector('.writing, #attended:not(:empty, :has(b))')")
        page = screenshot(stage)
        assert unlike(Image.open(io.BytesIO(slides[n].shapes[1].image.blob)), page) < NOISE, n
        assert unlike(pages[n].images[0].image, page) < NOISE, n
        stage.press("PageDown")


def test_a_whole_pass_goes_through_the_lines_that_the_arrow_key_does(new_tab, tmp_path):
    tab = new_tab().open(model="bigram", step="logits", detail="idea")
    titles = [
        slide.shapes.title.text
        for slide in Presentation(saved(tab, tmp_path / "a.pptx", span="pass")).slides
    ]
    headlines = [tab.press("Home").text("#headline")]
    while "generated" not in tab.press("ArrowRight").state:
        headlines.append(tab.text("#headline"))
    assert titles == headlines


def test_a_lesson_moves_and_goes_through_its_own_steps(new_tab, tmp_path):
    lesson = {"view": "figure", "tab": "merges", "model": "gpt2", "prompt": "think", "speed": 4}
    tab = new_tab().open(**lesson)
    gif = Image.open(saved(tab, tmp_path / "a.gif", span="pass"))
    stage = new_tab(device_scale_factor=1.5, reduced_motion="reduce").open(**lesson, present=1)
    steps = 1
    while stage.state != stage.press("ArrowRight").settled_state():
        steps += 1
    durations = [frame.info["duration"] for frame in ImageSequence.Iterator(gif)]
    assert sum(durations) == steps * 800
    assert len(durations) > 2 * steps > 2
    assert unlike(gif, screenshot(stage.open(**stage.state, t=1))) < NOISE


def test_cancel_leaves_nothing_behind_and_a_refusal_says_why(new_tab, server):
    tab = new_tab().open(**STEP, speed=0.25)
    choose(tab, span="pass")
    tab.page.evaluate(
        """() => { const send = fetch;
        window.fetch = (path, ask) => {
            if (path.endsWith("/frames")) window.batch = ask.body;
            return send(path, ask);
        }; }"""
    )
    tab.page.click("#film-save")
    tab.until("window.batch")
    assert tab.page.locator("#exporting progress").evaluate("bar => bar.value") > 0
    tab.page.click("#exporting button")
    tab.page.wait_for_selector("#exporting, iframe", state="detached")
    ask = {"id": tab.page.evaluate("new Response(batch).json()")["id"], "frames": []}
    wait_for(lambda: server.post("/api/export/frames", **ask).status_code == 404, "its end", 20)
    assert tab.page.is_hidden("#notice")
    choose(tab, span="pass", format="gif")
    tab.page.click("#film-save")
    tab.page.get_by_text("A GIF may last 3 minutes").wait_for()
    tab.expect_refusals()
