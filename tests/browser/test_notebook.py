"""`trace.show()` in a real JupyterLab, whose kernel the browser reaches only through Jupyter."""

import json
import re
import sys
from pathlib import Path

import nbclient
import nbformat
import psutil
import pytest
from playwright.sync_api import expect

from gptwalk import lab
from tests.support.browsers import opened_tab
from tests.support.clients import plain_continuation
from tests.support.jupyter import TOKEN, jupyterlab, write_notebook
from tests.support.servers import wait_for

EXAMPLE = Path(__file__).parents[2] / "examples" / "first-look.ipynb"
PROMPT, PLACE = "Good morrow, m", {"layer": 1, "head": 2}
LIVE, SAVED = "iframe[title=gptwalk]", "iframe[title='gptwalk, as saved']"
FIRST = f"""
from gptwalk import lab
trace = lab.load("shakespeare", "cpu").trace({PROMPT!r})
trace.show(640, step="attn.weights", row=3, col=1, **{PLACE})
"""
# Runs until the test lets it go.
SECOND = """
import os, time
open("running", "w").close()
while os.path.exists("running"):
    time.sleep(0.01)
"""


def shows(frame, trace, step, place=PLACE):
    """Waits for the selected number to be the one that Python computes for its cell."""
    expected = trace.tensor(step, **place)

    def is_shown():
        value = frame.locator("main[aria-busy=false] #cell-value")
        said = value.evaluate("value => value.parentNode.textContent").replace("−", "-")
        found = re.search(r"(\d+), (\d+)\] = (\S+)$", said.strip())
        if not found or int(found[2]) >= expected.shape[1]:
            return False
        wanted = expected[int(found[1]), int(found[2])].item()
        return float(found[3]) == pytest.approx(wanted, rel=1e-3)

    wait_for(is_shown, step, 20)


@pytest.fixture(scope="module")
def model():
    return lab.load("shakespeare", "cpu")


def command(page, name):
    page.evaluate("name => { jupyterapp.commands.execute(name); }", name)


def open_notebook(page, url, name):
    page.goto(f"{url}/lab/tree/{name}?token={TOKEN}&reset")
    page.locator(".jp-Notebook .jp-Cell").first.wait_for()


def test_the_page_works_through_jupyter_and_outlives_its_kernel(
    browser, tmp_path, shakespeare, model
):
    trace = model.trace(PROMPT)
    size = {"viewport": {"width": 1600, "height": 1100}}
    with jupyterlab(tmp_path) as (url, process), opened_tab(browser, url, **size) as tab:
        page, asked, folder = tab.page, [], tmp_path / "notebooks"
        page.context.on("request", lambda request: asked.append(request.url))
        page.on("websocket", lambda socket: asked.append(socket.url.replace("ws", "http", 1)))
        write_notebook(file := folder / "a.ipynb", FIRST, SECOND)
        open_notebook(page, url, "a.ipynb")
        tab.until("jupyterapp.shell.currentWidget?.sessionContext.kernelDisplayStatus === 'idle'")
        command(page, "notebook:run-cell-and-select-next")
        live = page.frame_locator(LIVE)
        shows(live, trace, "attn.weights")
        expect(page.locator(SAVED)).to_be_hidden()

        # The kernel listens on its own five ports and one for its subprocesses' output, no more.
        [kernel] = [p for p in psutil.Process(process.pid).children() if "-f" in p.cmdline()]
        known = json.loads(Path(kernel.cmdline()[-1]).read_text()).values()
        listening = [c.laddr.port for c in kernel.net_connections() if c.status == "LISTEN"]
        assert len([port for port in listening if port not in known]) <= 1

        live.locator("#picture canvas").click(position={"x": 1, "y": 1})
        page.keyboard.press("ArrowRight")
        shows(live, trace, "attn.mix")

        command(page, "notebook:run-cell")  # the page waits for it, and loses nothing
        wait_for((folder / "running").exists, "the second cell")
        live.locator("#edit").click()
        live.locator("#editor").fill("To be or")
        live.locator("#editor").press("Enter")
        live.locator("main.waiting").wait_for()
        (folder / "running").unlink()
        shows(live, model.trace("To be or"), "attn.mix")

        frame = page.locator(LIVE).element_handle().content_frame()
        ask = {"model": "shakespeare", "prompt": "To be", "seed": 5}
        written = frame.evaluate(STREAMS, ask)
        assert written["text"] == plain_continuation(shakespeare, "To be", 40, seed=5)
        assert written["stopped"] == "AbortError"
        wait_for(lambda: kernel.cpu_percent(0.3) < 10, "the cancelled stream to stop", 5)

        def is_saved():
            command(page, "docmanager:save")
            page.wait_for_timeout(500)
            return "data:image/jpeg" in (text := file.read_text()) and "To be or" in text

        wait_for(is_saved, "the notebook to be saved", 30)
        assert file.stat().st_size < 1.8e6

        page.evaluate("jupyterapp.shell.currentWidget.sessionContext.shutdown()")
        wait_for(lambda: not kernel.is_running(), "the kernel to end")
        page.locator(SAVED).wait_for()
        expect(page.locator(LIVE)).to_have_count(0)

        page.goto("about:blank")
        notebook = nbformat.read(file, 4)
        nbformat.write(notebook, folder / "untrusted.ipynb")
        page.goto(f"{url}/lab?token={TOKEN}&reset")
        tab.until("window.jupyterapp")
        page.evaluate(WITH_NO_KERNEL, "a.ipynb")
        saved = page.frame_locator(SAVED)
        shows(saved, trace, "attn.weights")
        saved.locator("#picture canvas").click(position={"x": 1, "y": 1})
        page.keyboard.press("ArrowRight")
        shows(saved, trace, "attn.mix")

        notebook.cells[1].source = "# someone else's"  # which breaks the signature
        nbformat.write(notebook, folder / "untrusted.ipynb")
        page.evaluate(WITH_NO_KERNEL, "untrusted.ipynb")
        page.locator("img[alt=gptwalk]:visible").wait_for()
        assert page.request.get(f"{url}/api/kernels?token={TOKEN}").json() == []
        assert [each for each in asked if not each.startswith((f"{url}/", "blob:", "data:"))] == []
        assert not [each for each in asked if "api/trace" in each]


STREAMS = """async (ask) => {
    const { lines } = await import("gptwalk/js/data/http.js");
    let text = "";
    for await (const line of lines("api/write", { ...ask, max_tokens: 40 }))
        text += line.text ?? "";
    const stop = new AbortController();
    try {
        for await (const _ of lines("api/write", { ...ask, max_tokens: 8000 }, stop.signal))
            stop.abort();
    } catch (error) {
        return { text, stopped: error.name };
    }
}"""
WITH_NO_KERNEL = """async (path) => {
    await jupyterapp.restored;
    const kernelPreference = { shouldStart: false, canStart: false };
    await jupyterapp.commands.execute("docmanager:open", { path, kernelPreference });
}"""


def test_the_example_runs_and_its_figures_show_with_no_kernel(
    new_tab, tmp_path, monkeypatch, model
):
    notebook = nbformat.read(EXAMPLE, 4)
    assert not any(cell.get("outputs") for cell in notebook.cells)
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("HF_HOME", str(tmp_path))
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=":")
    nbclient.execute(notebook)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert not [output for output in outputs if output.get("name") == "stderr"]
    figures = [each.data["text/html"] for each in outputs if "text/html" in each.get("data", {})]
    assert len(nbformat.writes(notebook)) < 1.2e6 * len(figures)
    (tmp_path / "static.html").write_text(f"<!doctype html><meta charset=utf-8>{''.join(figures)}")
    tab = new_tab(("file:", "data:"), offline=True)
    tab.page.goto((tmp_path / "static.html").as_uri())
    head, whole = (tab.page.locator(SAVED).nth(n).content_frame for n in range(2))
    shows(head, model.trace(PROMPT), "attn.weights", {"layer": 3, "head": 0})
    for frame in (head, whole):
        frame.locator("main[aria-busy=false] #picture canvas").wait_for()
        expect(frame.locator("#notice")).to_be_hidden()
