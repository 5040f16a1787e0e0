import json
import subprocess

import pytest

from gptwalk import lab
from gptwalk.model.tracing.tables import FORWARD

PROMPT = "To be, or not to b"
AWKWARD = 'It\'s "$HOME" \\ `x` </script> 🙂\nand'


def edits_of(tab):
    return json.loads(tab.settled_state().get("edits", "[]"))


def choose(tab, menu, text):
    tab.page.click(menu)
    tab.page.locator(f"{menu}-menu").get_by_text(text).first.click()
    return tab.drawn()


def test_each_break_marks_its_line_shows_the_loss_and_undoes(tab):
    model = lab.load("shakespeare")
    tab.open(prompt=PROMPT, layer=2, head=1)
    titles = "causal", "√d scaling", "positions", "Head", "MLP off", "past attention", "skipped"
    for title in titles:
        choose(tab, "#break", title)
        [edit] = edits_of(tab)
        assert tab.page.locator("#listing [aria-current=step].edited + .edit.active").count() == 1
        before, after = tab.page.locator("#effect > span").all_text_contents()
        assert before.endswith(f"loss {model.trace(PROMPT).loss:#.3g}")
        assert after.endswith(f"loss {model.trace(PROMPT, [lab.Edit(**edit)]).loss:#.3g}")
        tab.page.get_by_title("Undo").click()
        assert tab.drawn().page.is_hidden("#edits")
        assert tab.page.locator("#listing .edit").count() == 0


def test_edits_survive_a_reload_and_undo_one_by_one(tab):
    choose(choose(tab.open(prompt=PROMPT), "#break", "positions"), "#break", "causal")
    tab.page.reload()
    tab.drawn().page.get_by_title("Undo").first.click()
    assert edits_of(tab) == [{"op": "skip", "step": "attn.masked"}]


def test_dragging_a_score_moves_the_softmax_and_infinity_is_explained(tab):
    tab.open(prompt=PROMPT, step="attn.weights", layer=1, row=17, col=3)
    share = float(tab.text("#cell-value"))
    tab.page.click("#drag-score")
    slider = tab.page.locator("#edit-list input")
    slider.fill(slider.get_attribute("max"))
    tab.until(f"Number(document.querySelector('#cell-value').textContent) > {(1 + share) / 2}")
    tab.page.get_by_role("button", name="∞", exact=True).click()
    tab.page.get_by_text("NaN or ∞, from").wait_for()
    assert tab.drawn().text("#cell-value") == "NaN"
    tab.press("End")
    assert tab.text("#headline") == "No token can be drawn"


@pytest.mark.parametrize("value", [None, "Infinity"], ids=["zeroed", "nan"])
def test_every_line_draws_when_it_is_zeroed_or_turned_to_nan(tab, value):
    for step in [placed.step.name for placed in FORWARD["gpt"].placed()]:
        cell = {"row": 0, "col": 0, "value": value}
        edit = {"op": "set", "step": "embed.sum", **cell} if value else {"op": "zero", "step": step}
        for detail in ("map", "idea", "numbers"):
            tab.open(prompt="To be", step=step, detail=detail, t=0.5, edits=json.dumps([edit]))
            assert tab.page.is_hidden("#notice"), (step, detail)


def test_a_link_with_a_wrong_edit_offers_to_undo_it(tab):
    tab.open(edits=json.dumps([{"op": "zero", "step": "attn.mix", "layer": 99}]))
    assert "layer must be from" in tab.text("#notice")
    tab.page.get_by_text("Undo the last edit").click()
    assert tab.drawn().page.is_hidden("#notice")
    tab.expect_refusals()


@pytest.mark.parametrize(
    "state",
    [
        {"step": "attn.weights", "layer": 9, "head": 6, "row": 4, "col": 2},
        {"step": "sample.probs", "generated": "13.198", "temperature": 1.5},
    ],
)
def test_copied_python_and_curl_print_the_selected_number(new_tab, capsys, state):
    tab = new_tab(permissions=["clipboard-read", "clipboard-write"])
    cell = {"layer": 2, "head": 0, "row": 4, "col": 0, "value": "-Infinity"}
    edits = [
        {"op": "set", "step": "attn.scores", **cell},
        {"op": "zero", "step": "mlp.out", "layer": 1},
    ]
    tab.open(model="gpt2", prompt=AWKWARD, edits=json.dumps(edits), **state)
    shown = pytest.approx(float(tab.text("#cell-value")), rel=1e-4)

    def copied(text):
        return choose(tab, "#share", text).page.evaluate("navigator.clipboard.readText()")

    exec(copied("Copy as Python"), {})
    assert float(capsys.readouterr().out) == shown
    answer = subprocess.run(copied("Copy as curl"), shell=True, capture_output=True, check=True)
    assert json.loads(answer.stdout)["value"] == shown


def test_a_notebook_shows_the_page_at_its_own_trace(new_tab, tmp_path):
    trace = lab.load("shakespeare").trace(PROMPT, [lab.Edit("zero", "mlp.out", 0)])
    inline = trace.show(step="attn.mix", layer=1, head=2, row=3, col=4)
    tab = new_tab(trace.model.url)
    notebook = tmp_path / "notebook.html"
    notebook.write_text(inline._repr_html_())
    tab.page.goto(notebook.as_uri())
    frame = tab.page.frame_locator("iframe")
    frame.locator("main[aria-busy=false]").wait_for()
    expected = trace.tensor("attn.mix", 1, 2)[3, 4].item()
    assert float(frame.locator("#cell-value").text_content()) == pytest.approx(expected, rel=1e-4)
