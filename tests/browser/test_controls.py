"""Moving through the pass, by keyboard, mouse and touch."""

import pytest

from tests.support.browsers import PHONE, place_of


def progress(tab):
    return float(tab.page.input_value("#progress"))


@pytest.mark.parametrize(("on", "back"), [("ArrowRight", "ArrowLeft"), ("PageDown", "PageUp")])
def test_each_press_is_one_step_even_in_mid_animation(tab, on, back):
    tab.open(step="attn.norm", layer=1, t=0.4, speed=0.25)
    for _ in range(5):
        tab.page.keyboard.press(on)
    assert place_of(tab.drawn().state) == ("attn.scores", 1)
    assert progress(tab) < 1
    assert place_of(tab.press(*[back] * 6).state) == ("mlp.residual", 0)


def test_a_block_is_skipped_to_the_same_line(tab):
    tab.open(step="attn.weights").press("Shift+ArrowRight")
    assert place_of(tab.state) == ("attn.weights", 1)
    tab.page.get_by_role("button", name="block 3").click()
    assert place_of(tab.state) == ("attn.weights", 3)


def test_a_click_on_a_line_or_its_variable_goes_there(tab):
    tab.open(step="attn.norm", layer=2)
    tab.page.locator(".line", has_text="block.mlp_up").click()
    assert place_of(tab.state) == ("mlp.up", 2)
    tab.page.locator(".line", has_text="split_heads").get_by_text("v", exact=True).click()
    assert place_of(tab.state) == ("attn.v", 2)
    tab.page.locator(".line", has_text="= attend(").click()
    assert place_of(tab.drawn().state) == ("attn.scores", 2)
    assert "attend(" in tab.text(".line.caller")


def test_play_runs_on_and_backwards_and_a_pause_is_kept_in_the_address(tab):
    tab.open(step="embed.sum", speed=4).press("Space")
    tab.until("document.querySelector('#headline').textContent.includes('value is')")
    tab.press("Shift+Space")
    tab.until("document.querySelector('#headline').textContent.includes('position has')")
    tab.press("Space", "Space", "[")
    paused, picture = tab.settled_state(), tab.pixels()
    assert tab.text("#play") == "Play"
    assert float(paused["t"]) == progress(tab) < 1
    tab.page.reload()
    assert (tab.drawn().state, tab.pixels()) == (paused, picture)


def test_play_takes_a_whole_pass_of_gpt2_in_under_a_minute_of_its_own_clock(tab):
    tab.page.clock.install()
    tab.open(model="gpt2", detail="numbers")
    tab.page.clock.pause_at(tab.page.evaluate("Date.now()") / 1000 + 10)
    tab.press("Space")
    seen, elapsed = set(), 0
    while "token 16" not in tab.text("#round"):
        seen.add(tab.text("#announcement").split(". ")[0])
        tab.page.clock.fast_forward(80)
        elapsed += 80
        assert elapsed < 60_000
        while tab.page.get_attribute("main", "aria-busy") == "true":
            pass
    assert {"Block 0", "Block 11, head 0", "One random number picks the next token"} <= seen


def test_the_timeline_scrubs_from_the_first_step_to_the_last(tab):
    box = tab.open().page.locator("#scrubber").bounding_box()
    y = box["y"] + box["height"] / 2
    tab.page.mouse.move(box["x"] + 2, y)
    tab.page.mouse.down()
    tab.page.mouse.move(box["x"] + box["width"] * 0.45, y, steps=12)
    assert tab.drawn().text("#announcement").startswith("Block")
    tab.page.mouse.move(box["x"] + box["width"], y, steps=12)
    tab.page.mouse.up()
    assert tab.drawn().settled_state()["step"] == "append"


def test_without_motion_a_step_arrives_finished(new_tab):
    tab = new_tab(reduced_motion="reduce").open(speed=0.25).press("ArrowRight")
    assert progress(tab) == 1


def test_the_samplers_controls_change_the_draw(tab, server):
    tab.open(prompt="The ", step="sample.draw")
    for name, value in {"temperature": "1.5", "top_k": "51", "top_p": "1", "seed": "77"}.items():
        tab.page.fill(f"#walk-sampler [name={name}]", value)
    ask = {"temperature": 1.5, "top_k": 0, "top_p": 1, "seed": 77}
    chosen = server.json("/api/trace", model="shakespeare", prompt="The ", **ask)["draw"]["chosen"]
    assert tab.drawn().text("#cell-value") == str(chosen["token"]["id"])
    assert {key: float(tab.settled_state()[key]) for key in ask} == ask


def test_space_plays_after_a_button_was_clicked(tab):
    tab.open().page.click("#forward")
    assert tab.press("Space").text("#play") == "Pause"


def test_a_question_mark_lists_the_keys(tab):
    assert tab.open().press("?").page.get_by_role("dialog").get_by_text("Next step").is_visible()


def test_on_a_phone_code_and_picture_stack_and_a_swipe_steps(new_tab):
    tab = new_tab(**PHONE).open(step="attn.scores")
    code, picture = (tab.page.locator(part).bounding_box() for part in ("#walk .code", "#picture"))
    assert code["y"] + code["height"] <= picture["y"]
    assert tab.page.evaluate("document.documentElement.scrollWidth") == PHONE["viewport"]["width"]
    touch = tab.page.context.new_cdp_session(tab.page)
    for kind, places in [("Start", [300]), ("Move", [200]), ("Move", [100]), ("End", [])]:
        points = [{"x": x, "y": picture["y"] + 80} for x in places]
        touch.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": points})
    tab.until("location.hash.includes('attn.masked')")
