import inspect
from pathlib import Path

from gptwalk.model.lessons.descent import teach
from gptwalk.model.training.step import train_step

TEXT = "to be, or not to be: that is the question\n" * 50


def choose_file(tab, name, data):
    tab.page.set_input_files("#own-files", {"name": name, "mimeType": "text/plain", "buffer": data})


def test_a_run_draws_live_survives_a_reload_stops_and_opens_in_walk(tab):
    page = tab.open(view="train").page
    page.select_option("[name=source]", "own")
    choose_file(tab, "<b>old</b>.txt", "café".encode("cp1252"))
    page.get_by_text("<b>old</b>.txt is not UTF-8 text").wait_for()
    choose_file(tab, "hamlet.txt", TEXT.replace("\n", "\r\n").encode("utf-8-sig"))
    page.get_by_text(f"{len(TEXT):,} characters").wait_for()
    page.click("#own button")
    page.select_option("[name=span]", "long")
    page.click("#train-button")
    page.wait_for_selector("#snapshots button")
    first = tab.pixels("#curves")
    page.wait_for_selector("#snapshots button:nth-child(2)")
    assert tab.pixels("#curves") != first

    page.reload()
    page.wait_for_selector("#snapshots button:nth-child(2)")
    page.get_by_role("button", name="Stop").click()
    page.get_by_text("Stopped after").wait_for()
    latest = tab.text("#sample")
    page.click("#snapshots button")
    tab.drawn()
    assert tab.text("#sample") != latest
    assert f"ln {len(set(TEXT))}" in tab.text("#run-sentence")

    run = tab.state["run"]
    tab.press("Enter")
    assert tab.text("#model-name") == f"{run}@0"
    assert "softmax" in tab.text("#listing [aria-current=step]")
    page.go_back()
    page.click("#run-delete")
    page.locator("#notice").get_by_text("Delete", exact=True).click()
    page.wait_for_selector("#snapshots button", state="detached")


def test_too_little_text_says_how_much_is_needed(tab):
    tab.open(view="train").page.select_option("[name=source]", "own")
    tab.page.fill("#own-text", "too short")
    tab.page.click("#own button")
    tab.page.click("#train-button")
    tab.page.get_by_text("need at least 641").wait_for()
    tab.expect_refusals()


def test_one_step_lights_each_real_line_and_shows_the_real_loss(tab, shakespeare):
    source = Path(inspect.getfile(train_step)).read_text().splitlines()
    prompt = "To be, or not to be"
    tab.open(view="train", tab="step", prompt=prompt, seed=5)
    sentences, pictures = {}, set()
    for _ in range(8):
        lit = tab.text("#lesson-listing [aria-current=step]")
        assert lit == source[int(tab.text("#lesson-file").split(":")[1]) - 1]
        sentences[lit.strip()] = tab.text("#lesson-sentence")
        for t in (0.3, 0.6, 1):
            tab.open(**{**tab.state, "t": t})
            pictures.add(tab.pixels("#lesson-picture"))
        tab.press("ArrowRight")
    assert (len(sentences), len(pictures)) == (8, 24)
    lesson = teach(shakespeare, prompt, seed=5)
    assert f"from {lesson.loss:#.4g} to {lesson.loss_after:#.4g}" in sentences["optimiser.step()"]


def test_a_bigram_and_a_step_that_overshoots_draw_too(tab):
    for line in ("backward", "update", "reset"):
        tab.open(view="train", tab="step", model="bigram", line=f"train.{line}", prompt="ab")
        assert tab.page.is_hidden("#notice")
    tab.open(view="train", tab="step", line="train.update", boost=1000)
    assert "overshoots" in tab.text("#lesson-sentence")
