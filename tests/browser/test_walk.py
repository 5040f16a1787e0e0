"""The promise: the code on screen is the code that ran, and the numbers came out of it."""

import math
import re
from pathlib import Path

import pytest
import torch

from gptwalk.model.parts.settings import Settings
from gptwalk.model.sampling import generate
from tests.support.browsers import place_of

ROOT = Path(__file__).parents[2]
STORE = "When Mary and John went to the store, John gave a drink to"
SAMPLING = {"temperature": 0.9, "top_k": 7, "top_p": 0.9, "seed": 5}
ON_SCREEN = """() => {
    const text = (selector) => document.querySelector(selector).textContent;
    const lit = [...document.querySelectorAll("[aria-current=step]")];
    const { scrollWidth, scrollHeight } = document.documentElement;
    const listing = document.querySelector("#listing");
    return {
        lit: lit.map((line) => line.textContent),
        overflow: [scrollWidth - innerWidth, scrollHeight - innerHeight,
                   listing.scrollWidth - listing.clientWidth,
                   listing.scrollHeight - listing.clientHeight],
        ...Object.fromEntries(["file", "headline", "sentence", "announcement", "cell-name",
            "cell-value", "arithmetic"].map((id) => [id, text(`#${id}`)])),
    };
}"""


def shown_cell(server, ask, step, layer, screen):
    """The value that the server holds for the cell that the page names."""
    place = [int(n) for n in re.findall(r"\d+", screen["cell-name"])] or [0]
    row, col = place if len(place) == 2 else (place[0], 0) if step["axis"] == "id" else (0, *place)
    window = {"rows": [row, row + 1], "cols": [col, col + 1]}
    head = 1 if step["has_heads"] else None
    return server.tensor(**ask, step=step["name"], layer=layer, head=head, **window).item()


def recomputed(arithmetic):
    """The left side of a formula as the page writes it, evaluated."""
    formula = arithmetic.rpartition(": ")[2].rpartition("=")[0]
    python = formula.translate(str.maketrans("−×÷", "-*/")).replace("∞", "inf")
    gelu = lambda x: x * (1 + math.erf(x / math.sqrt(2))) / 2  # noqa: E731
    return eval(python, {"exp": math.exp, "inf": math.inf, "GELU": gelu})


@pytest.mark.parametrize(
    ("model", "prompt"), [("gpt2", STORE), ("shakespeare", "To be, or"), ("bigram", "To be")]
)
def test_a_whole_pass_shows_the_real_lines_and_the_real_numbers(new_tab, server, model, prompt):
    ask = {"model": model, "prompt": prompt, **SAMPLING}
    trace = server.json("/api/trace", **ask)
    steps = {step["name"]: step for step in trace["steps"]}
    tab = new_tab(reduced_motion="reduce").open(**ask, step="tokenize", head=int(model != "bigram"))
    for moment in trace["timeline"]:
        step, screen = steps[moment["step"]], tab.page.evaluate(ON_SCREEN)
        assert tab.state["step"] == step["name"]
        assert moment["layer"] in (None, place_of(tab.state)[1])

        file, line = screen["file"].split(":")
        source = (ROOT / file).read_text().splitlines()[int(line) - 1]
        assert [text.strip() for text in screen["lit"]] == [source.strip()]
        assert step["variable"] in source.partition("=")[0]

        value = float(screen["cell-value"])
        assert value == pytest.approx(shown_cell(server, ask, step, moment["layer"], screen), 1e-6)
        if "=" in screen["arithmetic"]:  # operands are shown to four digits
            operands = re.findall(r"\d+\.?\d*", screen["arithmetic"].rpartition(": ")[2])
            slack = 0.02 if step["kind"] == "softmax" else 2e-3 * max(map(float, operands))
            assert recomputed(screen["arithmetic"]) == pytest.approx(value, abs=slack, rel=2e-3)

        assert screen["headline"] == step["headline"]
        assert screen["sentence"] in screen["announcement"]
        assert not re.search("undefined|NaN|null", screen["sentence"] + screen["arithmetic"])
        assert screen["overflow"] == [0, 0, 0, 0]
        tab.press("ArrowRight")
    assert tab.state["step"] == "crop"
    assert tab.state["generated"] == str(trace["draw"]["chosen"]["token"]["id"])


def test_a_link_shows_the_number_that_transformers_computes(tab, gpt2, reference_gpt2):
    ids = torch.tensor([gpt2.encode(STORE)])
    expected = reference_gpt2(ids, output_attentions=True).attentions[9][0, 9, 13, 1].item()
    tab.open(model="gpt2", prompt=STORE, step="attn.weights", layer=9, head=9, row=13, col=1, t=0.5)
    assert float(tab.text("#cell-value")) == pytest.approx(expected, abs=1e-4)
    assert f"{expected:.1%}" in tab.text("#sentence")
    assert tab.text("#play") == "Play"
    assert tab.page.input_value("#progress") == "0.5"


def test_going_round_the_loop_writes_what_generate_writes_past_a_full_context(tab, shakespeare):
    prompt = ("All the world is a stage. " * 40)[: shakespeare.context - 1]
    tab.open(prompt=prompt, step="crop", **SAMPLING)
    for _ in range(4):
        tab.press("End", "ArrowRight")
    written = shakespeare.decode([int(n) for n in tab.state["generated"].split(".")])
    assert prompt + written == generate(shakespeare, prompt, 4, Settings(**SAMPLING))
    assert "the oldest 3 are dropped" in tab.text("#sentence")
    assert tab.page.locator(".chip.cropped").count() == 3
    tab.press("ArrowLeft")
    assert (tab.state["step"], tab.state["generated"].count(".")) == ("append", 2)


def test_an_operand_leads_to_the_line_that_made_it(tab):
    tab.open(step="attn.residual", layer=1, row=3, col=7)
    update = tab.text("#arithmetic").split(" + ")[1].split(" = ")[0].replace("−", "-")
    tab.page.get_by_role("button", name=re.compile("attention's update .* go to the line")).click()
    tab.drawn()
    assert place_of(tab.state) == ("attn.out", 1)
    assert tab.text("#cell-name") == "update[3, 7] ="
    assert float(tab.text("#cell-value")) == pytest.approx(float(update), rel=1e-3)
    tab.page.go_back()
    assert tab.drawn().state["step"] == "attn.residual"


def test_pointing_at_a_cell_gives_its_value_and_a_click_selects_it(tab, server):
    ask = {"model": "gpt2", "prompt": STORE, "step": "attn.scores", "layer": 3, "head": 2}
    tab.open(**ask)
    tab.page.locator("#picture").hover(position={"x": 180, "y": 200})
    row, col, value = re.fullmatch(r"scores\[(\d+), (\d+)\] = (.*)", tab.text("#tip")).groups()
    assert float(value) == pytest.approx(server.tensor(**ask)[int(row), int(col)].item(), 1e-6)
    tab.until(f"document.querySelector('#cell-value').textContent === '{value}'")
    tab.page.mouse.down()
    tab.page.mouse.up()
    assert (tab.state["row"], tab.state["col"]) == (row, col)


def test_a_name_in_the_code_tells_what_it_holds(tab, server):
    ask = {"model": "gpt2", "prompt": STORE, "step": "attn.norm", "layer": 2}
    tab.open(**ask)
    line = tab.page.locator(".line", has_text="block.qkv(h)")
    line.get_by_text("qkv").first.hover()
    tab.page.wait_for_selector("#tip:has-text('14×2304')")
    line.get_by_text("qkv").last.hover()
    assert "1,771,776 parameters" in tab.text("#tip")
    assert "c_attn" in tab.text("#tip")
    line.get_by_text("h", exact=True).hover()
    tab.page.wait_for_selector("#tip:has-text('14×768')")
    first = tab.text("#tip").split(": ")[-1].split(",")[0].replace("−", "-")
    assert float(first) == pytest.approx(server.tensor(**ask)[13, 0].item(), rel=1e-2)


@pytest.mark.parametrize("prompt", ["", "Go on. " * 400], ids=["one token", "past the context"])
def test_every_step_draws_and_moves_at_any_length(tab, server, prompt):
    for step in server.json("/api/trace", model="gpt2", prompt="a")["steps"]:
        frames = {
            tab.open(model="gpt2", prompt=prompt, step=step["name"], t=t).pixels()
            for t in (0.3, 0.6, 1)
        }
        assert not tab.page.is_visible("#notice")
        # One token has no future to mask, and only a filter that cuts has something to move.
        assert len(frames) > 1 or step["kind"] in ("mask", "filter"), step["name"]


def test_zooming_into_a_long_prompt_reaches_exact_cells(tab, server):
    ask = {"model": "gpt2", "prompt": "Go on. " * 400, "step": "attn.weights", "head": 5}
    tab.open(**ask, row=700, col=400).press(*"+" * 7)
    rows, cols = ([int(n) for n in tab.state[key].split(".")] for key in ("rows", "cols"))
    assert rows[0] <= 700 < rows[1] == rows[0] + 8
    assert cols[0] <= 400 < cols[1]
    tab.page.locator("#picture").hover(position={"x": 200, "y": 200})
    row, col, value = re.findall(r"\d[\d.e-]*", tab.text("#tip"))
    window = {"rows": [int(row), int(row) + 1], "cols": [int(col), int(col) + 1]}
    assert rows[0] <= int(row) < rows[1]
    assert float(value) == pytest.approx(server.tensor(**ask, layer=0, **window).item(), 1e-6)
    chip, strip = (tab.page.locator(s).bounding_box() for s in ("[aria-selected=true]", "#chips"))
    assert strip["x"] <= chip["x"] <= strip["x"] + strip["width"] - chip["width"]
    tab.page.mouse.down()
    tab.page.mouse.move(600, 250, steps=3)
    tab.page.mouse.up()
    assert int(tab.settled_state()["rows"].split(".")[0]) > rows[0]
