"""Nothing that a person typed or made is lost or stopped unasked."""

from contextlib import contextmanager

import pytest
from PIL import Image
from playwright.sync_api import expect

from gptwalk.server.talks import library
from tests.support import checkpoints
from tests.support.browsers import downloaded, drop, save_talk

TEXT = "the quick brown fox jumps over the lazy dog\n" * 60


def started(server, **ask):
    return server.json("/api/training/start", source="own", own_text=TEXT, **ask)["name"]


def ended(server, name):
    server.post("/api/training/stop", name=name)
    server.post("/api/training/watch", name=name)


def test_a_talk_asks_before_it_stops_a_run_and_two_runs_can_be_compared(tab, server, tmp_path):
    first = started(server, length="long", dropout=0.3)
    tab.open(talk=save_talk('advance = 1\nmoment = { view = "train", corpus = "python" }'))
    tab.press("PageDown").page.get_by_text("still training").wait_for()
    assert server.http.get("/api/training").json()["running"] == first
    tab.page.get_by_text("Stop it and train").click()
    tab.page.wait_for_selector("#snapshots button")
    second = tab.state["run"]
    ended(server, second)
    tab.open(view="train", run=second, versus=first).page.reload()
    assert "your text: 2,640 characters" in tab.drawn().text(f"#versus [value={first}]")
    assert "dropout" in tab.text(f"#versus [value={first}]")
    tab.page.click("#share")
    svg = downloaded(tab, "#save-svg", tmp_path / "a.svg").read_text()
    assert f"validation of {first}" in svg
    assert ("Attention at this snapshot" in svg, "What it writes" in svg) == (True, False)
    tab.expect_refusals()

    tab.open(view="train", run=second, model=f"{second}@0").page.click("#run-delete")
    tab.page.locator("#notice").get_by_text("Delete", exact=True).click()
    tab.until("!location.hash.includes('run-')")
    server.post("/api/training/delete", name=first)


def open_talks(tab):
    tab.drawn().page.click("#talks-open")
    return tab.page.locator("#scenes [name=notes]")


def test_notes_outlive_a_failed_save_a_reload_and_a_wrong_number(tab):
    name = save_talk('moment = { view = "walk" }')
    notes = open_talks(tab.open(talk=name))
    tab.page.route("**/api/talks/save", lambda route: route.abort())
    notes.fill("Breathe")
    tab.page.fill("#scenes [name=advance]", "-1")
    tab.page.wait_for_selector("#talk-status.failed")
    tab.page.unroute("**/api/talks/save")
    tab.page.reload()
    assert open_talks(tab).input_value() == "Breathe"
    tab.page.get_by_text("Saved as").wait_for()
    [scene] = library.read(library.find(name)).talk.scene
    assert (scene.notes, scene.advance) == ("Breathe", 0)
    tab.expect_refusals()


def test_notes_typed_over_a_file_that_changed_are_kept_as_a_copy(tab):
    name = save_talk('moment = { view = "walk" }', title="Shared file")
    notes = open_talks(tab.open(talk=name))
    notes.wait_for()
    library.find(name).write_text(library.find(name).read_text() + 'text = "theirs"')
    notes.fill("mine")
    tab.page.wait_for_selector("#talk-status.failed")
    tab.page.reload()
    assert open_talks(tab).input_value() == "mine"
    assert tab.page.input_value("#talk-title") == "Shared file (unsaved changes)"
    assert library.read(library.find(name)).talk.scene[0].text == "theirs"
    tab.expect_refusals()


@contextmanager
def saves_held(tab):
    """A slow server: no save is answered until the block ends."""
    held = []
    tab.page.route("**/api/talks/save", lambda route: held.append(route))
    yield
    while not held:
        tab.page.wait_for_timeout(10)
    tab.page.route("**/api/talks/save", lambda route: route.continue_())
    held[0].continue_()


def saved_scenes(tab, name):
    with tab.page.expect_download():  # which waits its turn behind every save
        tab.page.click("#talk-download")
    return library.read(library.find(name)).talk.scene


def test_typing_stays_in_its_field_while_a_new_slide_and_its_image_are_saved(tab, tmp_path):
    Image.new("RGB", (40, 30), "teal").save(tmp_path / "photo.png")
    name = save_talk('moment = { view = "walk" }')
    open_talks(tab.open(talk=name)).wait_for()
    slide = tab.page.locator("#scenes li").nth(1)
    with saves_held(tab):
        tab.page.click("#slide-add")
        slide.locator("[name=image]").set_input_files(tmp_path / "photo.png")
        slide.locator("[name=text]").fill("One three")
        for _ in "three":
            tab.page.keyboard.press("ArrowLeft")
    slide.locator("[name=no-image]").wait_for()
    tab.page.keyboard.type("two ")
    scene = saved_scenes(tab, name)[1]
    assert (scene.title, scene.text) == ("A slide", "One two three")


def test_a_second_click_on_remove_takes_no_other_scene(tab):
    name = save_talk(*(f'notes = "{n}"\nmoment = {{ view = "walk" }}' for n in "abc"))
    open_talks(tab.open(talk=name)).first.wait_for()
    tab.page.on("dialog", lambda asked: asked.accept())
    with saves_held(tab):
        tab.page.locator("#scenes [name=retake]").last.click()
        for _ in range(2):
            tab.page.locator("#scenes [name=remove]").first.click()
    assert [scene.notes for scene in saved_scenes(tab, name)] == ["b", "c"]


def test_a_text_dropped_on_train_outlives_a_reload(tab):
    drop(tab.open(view="train"), {"poems.txt": TEXT.encode()})
    tab.page.get_by_text("2,640 characters").first.wait_for(state="attached")
    tab.page.wait_for_selector("#own[open]")
    tab.page.reload()
    assert (tab.drawn().state["corpus"], tab.page.input_value("#own-text")) == ("own", TEXT)


def test_branches_outlive_an_edit(tab):
    branches = tab.open(view="write", branches="0.8_5_0.95_2_43.44.45").state["branches"]
    tab.page.click("#break")
    tab.page.get_by_text("No positions").click()
    assert tab.drawn().state["branches"] == branches
    assert tab.page.locator(".made").count() == 3


def test_a_chosen_token_outlives_stepping_back_and_on(tab):
    tab.open(prompt="To b", generated="64.63", step="crop").press("ArrowLeft")
    assert (tab.state["step"], tab.text("#next")) == ("append", "y")
    assert "but this text went on with y" in tab.press("ArrowLeft").text("#sentence")
    assert tab.press("ArrowRight", "ArrowRight").state["generated"] == "64.63"


@pytest.mark.parametrize("first", "0(#")
def test_any_character_starts_a_prompt(tab, first):
    tab.open(model="gpt2").page.keyboard.type(f"{first} a\n")
    assert tab.settled_state()["prompt"] == f"{first} a"


def test_pasting_starts_a_prompt_and_a_seed_can_be_erased(new_tab):
    tab = new_tab(permissions=["clipboard-read", "clipboard-write"]).open(step="sample.draw")
    tab.page.evaluate("navigator.clipboard.writeText('Pasted')")
    assert tab.press("Control+v", "Enter").settled_state()["prompt"] == "Pasted"
    seed = tab.page.locator("#walk-sampler [name=seed]")
    seed.fill("12")
    for _ in range(2):
        seed.press("Backspace")
    assert tab.drawn().settled_state()["seed"] == "1"
    assert seed.input_value() == ""


def test_files_dropped_one_by_one_make_a_model_that_can_be_walked_renamed_and_deleted(
    tab, tmp_path
):
    checkpoint = checkpoints.save_nanogpt(tmp_path, checkpoints.nanogpt())
    drop(tab.open(view="train"), {"drip.pt": checkpoint.read_bytes(), "train.bin": b"\0" * 64})
    tab.page.get_by_text("So far: drip.pt.").wait_for()
    assert "gptwalk-" not in tab.text("#notice")
    for _ in range(2):  # as from a double click
        drop(tab, {"meta.pkl": checkpoints.meta()})
    tab.page.get_by_text("Walk it").click()
    assert (tab.drawn().state["view"], tab.state["model"]) == ("walk", "drip")
    tab.page.click("#model")
    tab.page.get_by_text("Rename drip…").click()
    tab.page.keyboard.type("drop\n")
    tab.until("location.hash.includes('model=drop')")
    tab.drawn().page.click("#model")
    tab.page.get_by_text("Delete drop…").click()
    tab.page.locator("#notice").get_by_text("Delete", exact=True).click()
    tab.until("!location.hash.includes('model=')")
    assert "drop" not in tab.page.request.get(f"{tab.url}/api/models").text()
    assert len(tab.faults) == 1
    tab.expect_refusals()


def test_a_projects_folder_stands_for_its_checkpoint_and_its_vocabulary(tab):
    script = """async () => {
        const { droppedFiles } = await import("./static/js/frame/dropping.js");
        const entry = (name, inside) => {
            if (!inside) return { name, isFile: true, file: (give) => give(new File([], name)) };
            const left = Object.entries(inside).map((each) => entry(...each));
            const readEntries = (give) => give(left.splice(0, 2));
            return { name, isDirectory: true, createReader: () => ({ readEntries }) };
        };
        const data = { "train.bin": 0, "meta.pkl": 0, "input.txt": 0, "prepare.py": 0 };
        const root = entry("nanoGPT", { data: { char: data }, out: { "ckpt.pt": 0 } });
        const files = await droppedFiles([{ webkitGetAsEntry: () => root, getAsFile: () => null }]);
        return files.map(({ name }) => name);
    }"""
    assert tab.open().page.evaluate(script) == ["ckpt.pt", "meta.pkl", "input.txt"]


def test_in_a_long_talk_a_moved_or_added_scene_stays_in_sight_with_the_focus(tab):
    name = save_talk(*(f'notes = "{n}"\nmoment = {{ view = "walk" }}' for n in range(30)))
    open_talks(tab.open(talk=name)).last.wait_for()
    rows = tab.page.locator("#scenes li")
    moved = [rows.nth(n).locator("[name=up]") for n in (21, 20, 19)]
    moved[0].click()
    expect(rows.nth(20).locator("[name=notes]")).to_have_value("21")
    expect(moved[1]).to_be_in_viewport()
    moved[1].press("Enter")
    expect(moved[2]).to_be_focused()
    expect(moved[2]).to_be_in_viewport()
    tab.page.click("#slide-add")
    expect(rows.nth(30).locator("[name=title]")).to_be_in_viewport()
    assert [scene.notes for scene in saved_scenes(tab, name)[19:22]] == ["21", "19", "20"]
