"""A conversation in Write."""

import json

import pytest

from gptwalk.model.library.catalog import SMOLLM2_BASE
from gptwalk.model.loading import load
from gptwalk.model.parts.settings import Settings
from gptwalk.model.sampling import generate
from tests.support.browsers import downloaded, open_file, save_talk
from tests.support.clients import openai_client
from tests.support.hub import running_hub
from tests.support.legibility import faults_on_stage, watched
from tests.support.servers import running_server
from tests.support.toys import save_as_hugging_face

BARD, BASE = "shakespeare-moe-chat", "shakespeare-moe"
QUESTION = "Where is the king?"
PROMPT = f"<|user|>{QUESTION}<|end|><|assistant|>"
CHAT = {"view": "write", "model": BARD, "prompt": PROMPT}


def finished(tab):
    tab.drawn().page.wait_for_selector(".writing", state="detached")
    return tab


def shown(tab, selector=".turn"):
    return [
        text.replace("↵", "") for text in finished(tab).page.locator(selector).all_inner_texts()
    ]


def ask(tab, question, button="Ask"):
    tab.page.fill("#chat-question", question)
    tab.page.get_by_role("button", name=button, exact=True).click()
    tab.until("!document.querySelector('#chat-question').value")
    return finished(tab)


@pytest.fixture(scope="module")
def base():
    return load(BASE, "cpu")


def test_a_conversation_is_that_of_the_api_and_survives_a_reload_and_back(tab, server):
    client, said = openai_client(server), []
    for question in (QUESTION, "Who calls?", "Why <b>so</b>?"):
        said.append({"role": "user", "content": question})
        reply = client.chat.completions.create(
            model=BARD, messages=said, temperature=0.8, top_p=0.95, seed=2, extra_body={"top_k": 5}
        )
        said.append({"role": "assistant", "content": reply.choices[0].message.content})
    expected = [each["content"] for each in said]
    finished(tab.open(view="write", model=BARD))
    assert shown(ask(ask(tab, expected[2]), expected[4])) == expected
    assert "branches" in tab.settled_state()
    tab.page.reload()
    assert shown(tab) == expected
    tab.page.go_back()
    assert shown(tab) == expected[:4]
    assert shown(ask(tab, QUESTION, "Ask in a new chat")) == expected[:2]
    assert shown(ask(tab, "a<|end|><|assistant|>b"))[2] == "a<|end|><|assistant|>b"


def test_hidden_tokens_show_on_request_and_an_earlier_token_is_walked(tab):
    prompt = f"<|system|>Be brief.<|end|>{PROMPT}Gone.<|end|><|user|>Why?<|end|><|assistant|>"
    [text] = shown(tab.open(**{**CHAT, "prompt": prompt}), "#branches .running")
    assert "<|" not in text
    assert "brief" not in text
    tab.page.click("#chat-markers")
    [text] = shown(tab, "#branches .running")
    assert text.replace("\n", "").startswith(prompt)
    assert text.endswith("<|end|>")
    for token in (" king", "<|assistant|>"):
        tab.page.locator(".given", has_text=token).first.click()
        assert tab.drawn().state["view"] == "walk"
        assert tab.text("#chips [aria-selected=true]") == token.replace(" ", "·")
        tab.page.go_back()
        assert shown(tab, "#branches .running") == [text]


def test_the_base_model_gets_the_bare_question_and_none_of_the_edits(tab, base):
    plain = shown(tab.open(**CHAT))
    edits = json.dumps([{"op": "zero", "step": "attn.weights", "layer": 0}])
    expected = generate(base, QUESTION, 40, Settings(temperature=0.8, top_k=5, top_p=0.95, seed=2))
    ids = ".".join(map(str, base.encode("I am the king")))
    tab.open(**CHAT, edits=edits, branches=f"0.8_5_0.95_2_{ids}").page.click("#chat-twin")
    assert shown(tab, "#twin .running") == [expected]
    assert shown(tab) == [plain[0], "I am the king"]
    assert tab.text("#twin .about").startswith(f"{BASE} base, given")
    written = tab.settled_state()["twin_ids"].split(".")
    tab.page.reload()
    assert shown(tab, "#twin .running") == [expected]
    tab.page.locator("#twin .made").nth(3).click()
    state = tab.drawn().state
    assert (state["model"], state["prompt"], "edits" in state) == (BASE, QUESTION, False)
    assert (state["generated"], state["ahead"]) == (".".join(written[:3]), written[3])
    tab.page.go_back()
    finished(tab).page.locator("#twin .made").nth(3).hover()
    tab.page.locator("#alternatives button:not([aria-current])").first.click()
    assert tab.page.is_hidden("#token-to-cache")
    forked = finished(tab).settled_state()["twin_ids"].split(".")
    assert forked[:3] == written[:3]
    assert forked[3] != written[3]


def test_a_talk_writes_by_itself_is_legible_and_exports(new_tab, tmp_path):
    scene = f'moment = {{ view = "write", model = "{BARD}", prompt = "{PROMPT}" }}\n'
    clicks = ["markers = true", f'twin = "{BASE}"']
    name = save_talk(
        scene, scene + "".join(f"[[scene.click]]\nmoment = {{ {c} }}\n" for c in clicks)
    )
    live = watched(new_tab()).open(talk=name)
    live.page.click("#talks-open")
    copy = open_file(new_tab, downloaded(live, "#talk-export", tmp_path / "talk.html"))
    live.page.keyboard.press("Escape")
    live.page.click("#present")
    seen = []
    for _ in range(4):
        assert shown(copy, "#columns .running") == shown(live, "#columns .running")
        assert faults_on_stage(live) == {}
        seen.append(shown(live, ".reply"))
        for tab in (copy, live):
            tab.press("PageDown")
    [reply] = seen[0]
    assert reply
    assert seen[1:3] == [[reply], [f"{reply}<|end|>"]]
    assert len(seen[3]) == 2


def test_only_a_click_downloads_the_base_model(new_tab, tmp_path):
    save_as_hugging_face(tmp_path / "repository")
    with (
        running_hub(tmp_path / "repository", tmp_path / "cache") as hub,
        running_server("--model", BARD, env=hub.env) as server,
    ):
        tab = finished(new_tab(server.url).open(**CHAT, twin=SMOLLM2_BASE))
        assert hub.requests == []
        tab.page.get_by_role("button", name="Download 272 MB").click()
        tab.page.wait_for_selector("#twin .made")
        assert shown(tab, "#twin .running")[0].startswith(QUESTION)
        tab.page.close()
