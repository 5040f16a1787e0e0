"""The page in a made-up language whose every sentence is longer, and has no English letter."""

import json
import re

import pytest

from docs import catalogue
from gptwalk.model.lessons.figures import FIGURES
from gptwalk.model.lessons.languages import SENTENCES
from gptwalk.model.loading import load
from gptwalk.server.web import languages
from tests.support.browsers import downloaded
from tests.support.legibility import COLLISIONS, watched
from tests.support.servers import running_server

ENGLISH = json.loads((languages.SHIPPED / "en.json").read_text("utf-8"))
_ACCENTED = str.maketrans("aeiouyAEIOUY", "áéíóúýÁÉÍÓÚÝ")
# Everything in the page's own typeface. Code, tokens and the user's text are in the other.
WRITTEN = """() => {
    const isSeen = (each) => each.checkVisibility({ visibilityProperty: true });
    const isProse = (each) => getComputedStyle(each).fontFamily.includes("Text");
    const own = (each) => [...each.childNodes].filter((n) => n.nodeType === 3).map((n) => n.data);
    const skipped = "option, textarea, .comment, [translate=no]";
    const all = [...document.querySelectorAll(`body *:not(${skipped})`)];
    const prose = all.filter(isSeen).filter(isProse);
    const isCut = (each) =>
        each.scrollWidth > each.clientWidth + 1 && getComputedStyle(each).overflowX !== "auto";
    const drawn = all.filter(isSeen).flatMap(({ written = [] }) => written);
    return {
        texts: [
            ...prose.flatMap(own),
            ...all.filter(isSeen).flatMap((each) => [each.title, each.placeholder ?? ""]),
            ...drawn.filter(({ mono }) => !mono).map(({ text }) => text),
        ],
        cut: prose.filter((e) => own(e).join("").trim() && e.clientWidth > 1 && isCut(e))
            .map((each) => each.textContent),
        drawn: drawn.filter(({ mono }) => !mono).map(({ text }) => text),
    };
}"""
NAMES = re.compile(r"shakespeare\S*|pocket|bigram|gptwalk|Python|Infinity|NaN|GELU|SiLU|ReLU")

# Tokens, texts and variables, which some pictures write in that typeface too.
DATA = {
    *load("pocket", "cpu").tokenizer.words,
    *re.findall(r"\w+", " ".join(SENTENCES.values())),
    *("Mio", "Millionen"),  # from Intl
    *("Good", "mor", "orrow", "court", "king", "man", "woman"),
    *("qkv", "exp", "sin", "cos", "mixed", "wide", "mlp", "self", "active", "scores", "topk"),
}


def lengthened(text):
    """A third longer. Each word keeps a mark, by which English that was left behind shows."""
    parts = re.split(r"(\{\d+\})", text)
    for n in range(0, len(parts), 2):
        parts[n] = re.sub(r"[A-Za-z]+", lambda w: w[0] + "í" * round(len(w[0]) * 0.55), parts[n])
    return "".join(parts).translate(_ACCENTED)


def translation(change):
    def entry(found):
        return change(found) if isinstance(found, str) else {k: change(v) for k, v in found.items()}

    return ENGLISH | {"messages": {k: entry(v) for k, v in ENGLISH["messages"].items()}}


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    folder = tmp_path_factory.mktemp("home")
    (folder / "languages").mkdir()
    (folder / "languages/de.json").write_text(json.dumps(translation(lengthened)))
    with running_server(env={"GPTWALK_HOME": str(folder)}) as server:
        yield folder / "languages", server


def screens(server):
    moe = {"model": "shakespeare-moe", "prompt": "Good morrow, my lord, and welcome to the court"}
    for step in server.json("/api/trace", model="shakespeare", prompt="To")["steps"]:
        for detail in ("map", "idea", "numbers"):
            moment = {"step": step["name"], "layer": 3, "detail": detail}
            yield moment
            if step["has_gradient"]:
                yield moment | {"backward": 1}
        yield {"model": "pocket", "step": step["name"], "detail": "idea"}
    for step in ("attn.k", "attn.k_turned", "attn.masked", "mlp.hidden", "mlp.chosen"):
        yield from (moe | {"step": step, "detail": each} for each in ("idea", "numbers"))
    for tab in ("merges", "learning", "letters", "languages", "neighbours", "arithmetic"):
        yield moe | {
            "view": "figure",
            "tab": tab,
            "words": json.dumps(["the cow"] * (tab == "learning")),
        }
    yield from ({"view": "figure", "tab": tab} for tab in (*FIGURES, "parameters", "growing"))
    yield from ({"view": "why", "tab": tab} for tab in ("lens", "attribution", "patching"))
    yield from ({"view": view} for view in ("heads", "write", "train"))
    for line in ("x", "y", "logits", "losses", "loss", "backward", "update", "reset"):
        yield {"view": "train", "tab": "step", "line": f"train.{line}"}
    yield {"step": "attn.masked", "edits": '[{"op":"skip","step":"attn.masked"}]'}


def faults_of(tab):
    seen = tab.page.evaluate(WRITTEN)
    words = (w for text in seen["texts"] for w in re.findall(r"[^\W\d_]{3,}", NAMES.sub("", text)))
    english = {word for word in words if word.isascii() and not word.isupper()} - DATA
    ended = [text for text in seen["drawn"] if re.search(r"\w…$", text)]
    collisions = [each for each in tab.page.evaluate(COLLISIONS) if each != "nothing is written"]
    return [*english, *seen["cut"], *ended, *collisions]


def test_the_catalogue_holds_the_sentences_of_the_source():
    assert (languages.SHIPPED / "en.json").read_text("utf-8") == catalogue.text(), (
        "run.py catalogue"
    )


def test_a_longer_language_leaves_nothing_in_english_and_nothing_cut(new_tab, home):
    _, server = home
    tab = watched(new_tab(server.url, locale="de-CH", reduced_motion="reduce"))
    found = {}
    for moment in screens(server):
        for fault in faults_of(tab.open(**moment)):
            found.setdefault(fault, moment)
    for button in ("#share", "#break", "#help"):
        tab.page.click(button)
        found |= dict.fromkeys(set(faults_of(tab)) - found.keys(), button)
        tab.page.keyboard.press("Escape")
    assert not found, "\n".join(f"{fault!r}: {where}" for fault, where in found.items())


def test_the_check_finds_english(tab):
    assert "Softmax" in faults_of(watched(tab).open(step="attn.weights"))


def test_numbers_plurals_and_word_order_follow_the_language(new_tab, home, tmp_path):
    folder, server = home
    messages = {
        "{0} pieces": {"one": "{0} kawałek", "few": "{0} kawałki", "other": "{0} kawałków"},
        "Open block {0}": "<b>{0}</b> otwórz",
    }
    text = json.dumps(ENGLISH | {"messages": messages}, ensure_ascii=False)
    (folder / "pl.json").write_text(text, "utf-8-sig")
    tab = new_tab(server.url)
    tab.page.goto(f"{server.url}/?lang=pl")
    assert tab.drawn().page.get_by_label("<b>2</b> otwórz").count() == 1
    for prompt, said in (("T", "1 kawałek"), ("Tom", "3 kawałki"), ("To be", "5 kawałków")):
        assert said in tab.open(prompt=prompt, step="tokenize", detail="idea").text("#sentence")
    assert re.search(r"\d,\d+", tab.open(step="attn.weights").text("#arithmetic"))
    tab.page.click("#share")
    assert "kawałki" in downloaded(tab, "#save-embed", tmp_path / "a.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"messages": {"Open block {0}": "{1}"}}', "has no part {1}"),
        ('{"messages": {"{0} blocks": {"one": "x"}}}', 'no form called \\"other\\"'),
        ('{"messages": {', "Invalid JSON"),
    ],
)
def test_a_faulty_translation_is_named_with_its_cause(home, text, cause):
    folder, server = home
    (folder / "fr.json").write_text(text)
    said = server.http.get("/?lang=fr").text
    assert ("fr.json" in said, cause in said) == (True, True), said
