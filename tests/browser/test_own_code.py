"""The page on code that is not ours."""

import pytest

from tests.support.browsers import downloaded, open_file, save_talk
from tests.support.families import saved
from tests.support.legibility import COLLISIONS, faults_on_stage, watched
from tests.support.servers import running_server, wait_for
from tests.support.students import MISTAKES, STYLES, copied, line_of, rewrite, running_script

LIT = "#listing [aria-current=step]"
VIEWS = [{"view": "heads"}, {"view": "write"}, {"view": "why", "tab": "lens"}]


def settled(server):
    wait_for(lambda: server.http.get("/api/script").json()["stage"] == "ended", "the end")
    return server.url


def walk_everything(tab, server, model, levels=("map", "idea", "numbers")):
    prompt = tab.open(model=model).page.input_value("#editor")
    trace = server.json("/api/trace", model=model, prompt=prompt)
    steps = {step["name"]: step for step in trace["steps"]}
    lines = {(f["name"], n["number"]): n["spans"] for f in trace["listings"] for n in f["lines"]}
    for point in (each for each in trace["timeline"] if each["layer"] in (None, 0)):
        step = steps[point["step"]]
        for detail in levels if step["extent"] else ():
            state = {"step": step["name"], "detail": detail, "head": 1, "t": 1}
            tab.open(model=model, **state)
            assert tab.page.locator("#notice").is_hidden(), (state, tab.text("#notice"))
            assert tab.text(LIT) == "".join(
                text for _, text in lines[step["listing"], step["line"]]
            )
            assert not tab.page.evaluate(COLLISIONS), state
            assert not tab.faults, state
    for state in VIEWS:
        tab.open(model=model, **state)
        assert tab.page.locator("#notice").is_hidden(), (state, tab.text("#notice"))


@pytest.mark.parametrize("style", STYLES)
def test_every_step_of_a_script_is_drawn_at_every_level(style, new_tab, tmp_path):
    with running_script(copied(tmp_path, style)) as server:
        watched(tab := new_tab(settled(server)))
        walk_everything(tab, server, style)
        tab.open(step="attn.mix", detail="idea")
        tab.page.click("#break")
        tab.page.click("#break")
        for n in range(tab.page.locator("#break-menu button").count()):
            tab.open(step="attn.mix", detail="idea")
            tab.page.click("#break")
            tab.page.locator("#break-menu button").nth(n).click()
            tab.until("location.hash.includes('edits')")
            assert tab.drawn().page.locator("#notice").is_hidden(), tab.text("#notice")
        tab.page.goto("about:blank")


def test_every_step_of_a_hub_model_is_drawn(new_tab, tmp_path):
    families = ["gemma3_text", "mixtral", "gpt_neox"]
    for family in families:
        saved(family, tmp_path / family)
    with running_server(*(f"--model={tmp_path / each}" for each in families)) as server:
        watched(tab := new_tab(server.url))
        for family in families:
            walk_everything(tab, server, family, ["idea"])
            assert "modeling_" in tab.open(model=family, step="attn.weights").text("#file")


def test_a_mistake_shows_at_its_line_and_goes_when_it_is_mended(new_tab, tmp_path):
    _, sound, wrong, _ = MISTAKES["reshape"]
    script = copied(tmp_path, "my_gpt", sound, wrong)
    with running_script(script) as server:
        tab = new_tab(settled(server)).open(prompt="crown")
        tab.page.click("#finding-list button")
        tab.page.wait_for_selector("#finding:visible")
        assert tab.drawn().text(f"{LIT} mark") == "v.reshape(B, HEADS, T, D)"
        assert tab.text("#finding-place") == f"my_gpt.py:{line_of(script, wrong)}"
        assert "80% of the numbers land in another token's place" in tab.text("#sentence")
        tab.page.click("#experiment summary")
        assert tab.page.locator("#experiment-results dd:visible").count() == 7

        rewrite(script, wrong, "v = v.view(B, T, HEADS, D).transpose(1, 2) @ q")
        tab.page.wait_for_selector("#failure:visible")
        assert tab.drawn().page.locator("#failure-shapes dd").all_inner_texts() == ["1×4×7×6"] * 2
        assert "@ q" in tab.text("#failure-listing [aria-current]")
        assert (
            tab.press("ArrowLeft", "ArrowLeft").text("#failure-listing mark")
            == "v.view(B, T, HEADS, D)"
        )

        rewrite(script, " @ q\n", "\n")
        tab.until("document.querySelector('#walk').checkVisibility()")
        assert tab.drawn().text(LIT).strip() == sound
        assert tab.page.locator("#findings").is_hidden()
        tab.page.goto("about:blank")


def test_a_talk_on_a_script_fits_the_stage_and_exports_only_the_model(new_tab, tmp_path):
    script = copied(tmp_path, "my_gpt", "import sys\n", 'import sys\nTOKEN = "a-secret-of-mine"\n')
    scene = '[scene.moment]\nmodel = "my_gpt"\nprompt = "crown"\ndetail = "idea"\nstep = "{}"'
    line = line_of(script, "y = (att")
    talk = save_talk(*map(scene.format, [f"line{line}.transpose", f"line{line - 4}.matmul"]))
    with running_script(script) as server:
        watched(tab := new_tab(settled(server)))
        for number in (0, 1):
            tab.open(talk=talk, scene=number, present=1)
            assert faults_on_stage(tab) == {}
        tab.open(prompt="crown", step=f"line{line}.transpose", detail="idea")
        picture = tab.pixels()
        tab.page.click("#share")
        path = downloaded(tab, "#save-html", tmp_path / "walk.html")
        assert "a-secret" not in str(server.json("/api/trace", model="my_gpt", prompt="the"))
        tab.page.goto("about:blank")
    exported = open_file(new_tab, path)
    assert exported.pixels() == picture
    exported.press("Home")
    for _ in range(36):
        assert exported.press("ArrowRight").page.locator("#notice").is_hidden(), exported.state
