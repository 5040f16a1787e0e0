import base64

from gptwalk.model.formats import native
from gptwalk.model.tracing.tables import GENERATE
from tests.support.toys import toy_model

SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"
DROP = """(files) => {
    const dataTransfer = new DataTransfer();
    for (const [name, data] of files) {
        const bytes = Uint8Array.from(atob(data), (c) => c.charCodeAt(0));
        dataTransfer.items.add(new File([bytes], name));
    }
    dispatchEvent(new DragEvent("drop", { dataTransfer }));
}"""


def drop(tab, files):
    tab.page.evaluate(DROP, [[name, base64.b64encode(data).decode()] for name, data in files])


def test_dropped_files_become_a_model_and_a_bad_one_gets_a_reason(tab, tmp_path):
    native.write(toy_model(), tmp_path)
    tab.open(prompt="hello")
    drop(tab, [("<b>ckpt</b>.pt", b"")])
    tab.page.get_by_text("empty").wait_for()
    drop(tab, [(path.name, path.read_bytes()) for path in tmp_path.iterdir()])
    tab.until("document.querySelector('#model-facts').textContent.includes('3 blocks')")
    tab.page.click("#model")
    tab.page.locator("#model-menu [aria-current]").get_by_text("context 32").wait_for()
    tab.expect_refusals()


def test_every_line_of_a_llama_draws_and_a_turn_recomputes(new_tab, toy_server):
    tab = new_tab(toy_server.url)
    ask = {"model": "toy-llama", "prompt": "hello there", "layer": 1, "head": 3}
    for placed in GENERATE["llama"].placed():
        tab.open(**ask, step=placed.step.name, t=0.5)
        assert tab.page.is_hidden("#notice")
        assert "undefined" not in tab.text("#sentence") + tab.text("#arithmetic")
    for col in (0, 5):
        tab.open(**ask, step="attn.k_turned", col=col)
        left, result = tab.text("#arithmetic").split(": ")[1].split(" = ")
        computed = eval(left.replace("×", "*").replace("−", "-"))
        assert abs(computed - float(result.replace("−", "-"))) < 0.01
    for state in ({"view": "heads"}, {"view": "why", "tab": "attribution"}, {"view": "figure"}):
        assert tab.open(**ask, **state).page.is_hidden("#notice")


def test_a_chat_model_takes_a_question_and_thirty_blocks_fit(tab, server):
    server.post("/api/models/load", model=SMOL)
    tab.open(model=SMOL, view="write", temperature=0)
    tab.page.fill("#chat-question", "What is the capital of France?")
    tab.page.keyboard.press("Enter")
    tab.page.locator(".made").get_by_text("Paris").first.wait_for()
    assert tab.page.locator("#chips .special").last.text_content() == "<|im_start|>"
    tab.open(model=SMOL, detail="idea")
    assert tab.page.locator("#segments button").count() == 34
    assert tab.page.locator("#segments button").last.bounding_box()["x"] < 1280 - 40
