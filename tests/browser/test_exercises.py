"""An exercise in the page, from its task to the walk of the finished model."""

from gptwalk.model.exercises.catalog import EXERCISES
from gptwalk.model.exercises.sheets import sheet
from tests.support.answers import ATTENTION, WRONG, answered
from tests.support.legibility import faults_on_stage, watched
from tests.support.servers import wait_for
from tests.support.students import line_of, running_script


def has_ended(server):
    return server.http.get("/api/script").json()["stage"] == "ended"


def test_from_the_task_through_a_mistake_to_the_walk(new_tab, tmp_path):
    (script := tmp_path / "mine.py").write_text(sheet(EXERCISES["attention"]))
    with running_script(script) as server:
        watched(tab := new_tab(server.url)).open()
        page = tab.page
        page.wait_for_selector("#failure[data-state=unwritten]:visible")
        assert tab.text("#failure-title") == "Write attention"
        assert page.locator("#failure-walk").is_hidden()
        assert "Traceback" not in server.log.read_text()

        script.write_text(answered("attention", WRONG["exception"][1]))
        wait_for(lambda: "Traceback" in server.log.read_text() and has_ended(server), "the crash")
        page.wait_for_selector("#failure-title:has-text('stops here')")
        assert page.locator("#failure-walk").is_hidden()

        script.write_text(answered("attention", WRONG["axis"][1]))
        page.wait_for_selector("#comparison mark")
        assert tab.drawn().text("#failure-place") == f"mine.py:{line_of(script, '# here')}"
        assert tab.text("#failure-listing mark") == "s.softmax(-2)"
        for table, across in zip(page.locator("#comparison table").all(), (0, 1), strict=True):
            cells = [float(each) for each in table.locator("td").all_inner_texts()]
            line = cells[-5:] if across else cells[::5]
            assert abs(sum(line) - 1) < 0.03
            assert table.locator("mark").count() == 15

        page.wait_for_selector("#failure-walk:visible")
        page.reload()  # the verdict now comes while the model is loading
        page.wait_for_timeout(1000)
        page.click("#failure-walk")
        page.wait_for_selector("#walk:visible")
        assert tab.drawn().text("#findings") == "Not right yet"
        page.click("#findings")
        page.wait_for_selector("#comparison:visible")
        assert faults_on_stage(tab.open(present=1)) == {}
        tab.open(step="attn.weights", detail="idea")

        script.write_text(answered("attention", ATTENTION))
        page.wait_for_selector("#findings[data-state=right]:visible")
        assert tab.drawn().text("#listing [aria-current=step]").strip() == "w = s.softmax(-1)"
        assert page.locator("#listing .faulty").count() == 0
        wait_for(lambda: has_ended(server), "the end")
        asked = {"model": "mine", "prompt": "the dog ", "max_tokens": 3, "temperature": 0}
        assert server.json("/v1/completions", **asked)["choices"][0]["text"] == "lay"
        page.goto("about:blank")
