import json
import os
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gptwalk.model.base.errors import UserError
from gptwalk.server.talks import library
from gptwalk.server.talks.format import Talk, parse, render
from gptwalk.server.talks.formulas import typeset
from tests.support.servers import GPTWALK

HEAD = 'format = "gptwalk-talk"\nversion = 1\ntitle = "Café 🙂"\n'
SCENE = '[[scene]]\ntitle = "One"\n[scene.moment]\nprompt = """\nTo be,\nor"""\n'
SLIDE = '[[scene]]\ntitle = "One"\nmoment = { view = "slide" }\n'
MOMENTS = st.fixed_dictionaries(
    {},
    optional={
        "prompt": st.text(),
        "layer": st.integers(0, 99),
        "hide": st.lists(st.sampled_from(["code", "tokens"]), max_size=2),
        "t": st.floats(0, 1),
        "rows": st.just([2, 5]),
        "edits": st.lists(st.just({"op": "set", "step": "attn.scores", "value": "-Infinity"})),
    },
)
SCENES = st.fixed_dictionaries(
    {"title": st.text(), "moment": MOMENTS},
    optional={
        "notes": st.text(st.characters(codec="utf-8", exclude_characters="\r")),
        "reveal": MOMENTS,
        "click": st.lists(
            st.fixed_dictionaries({}, optional={"text": st.text(), "moment": MOMENTS})
        ),
    },
)


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("GPTWALK_HOME", str(tmp_path))


@given(st.text(), st.lists(SCENES, max_size=3))
def test_any_talk_comes_back_from_its_file(title, scenes):
    talk = Talk.model_validate({"title": title, "scene": scenes})
    assert parse(render(talk), "talk.toml") == talk


def test_a_file_as_windows_saves_it_is_the_same_talk(tmp_path):
    path = tmp_path / "talk.toml"
    path.write_bytes((HEAD + SCENE).replace("\n", "\r\n").encode("utf-8-sig"))
    assert library.read(path).talk.scene[0].moment.prompt == "To be,\nor"
    path.write_bytes((HEAD + SCENE).encode("utf-16"))
    with pytest.raises(UserError, match="not UTF-8"):
        library.read(path)


@pytest.mark.parametrize(
    ("text", "place"),
    [
        (HEAD + "[[scene]]\ntitle = One", "line 5"),
        (HEAD + SCENE + SCENE + "layr = 2", "scene 2, moment.layr: there is no such key"),
        (HEAD + SLIDE + 'image = "https://example.com/a.png"', "scene 1, image"),
        (HEAD + '[[scene]]\ntitle = "a"\nformula = "x"', 'needs `moment = . view = "slide" .`'),
        (HEAD + SLIDE + "advance = 1\n[[scene.click]]", "not both"),
        (HEAD + SCENE + "layer = -1", "scene 1, moment.layer"),
        (HEAD + "[[scene]]\ntext = 'a'", "scene 1, title"),
        (HEAD.replace("= 1", "= 2") + "new = true", "version 2"),
        ("", "format"),
    ],
)
def test_a_malformed_talk_gets_a_message_naming_the_place(text, place):
    with pytest.raises(UserError, match=f"^my.toml .*{place}"):
        parse(text, "my.toml")


def test_saving_overwrites_neither_a_namesake_nor_unseen_changes_nor_comments():
    first, second = (library.add(f"# mine\n{HEAD}{SCENE}", "a") for _ in range(2))
    assert (first.name, second.name) == ("café", "café-2")
    library.save(first.name, Talk(title="Other"), first.revision)
    [backup] = library.folder().glob("*.bak")
    assert backup.read_text("utf-8") == first.text
    with pytest.raises(UserError, match="has changed since"):
        library.save(first.name, Talk(title="Third"), first.revision)
    assert library.read(library.find(first.name)).talk.title == "Other"


def test_a_full_disk_leaves_the_last_save_whole(monkeypatch):
    opened = library.add(render(Talk(title="Kept")), "a")

    def full(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(UserError, match="No space left"):
        library.save(opened.name, Talk(title="Lost"), opened.revision)
    assert library.read(library.find(opened.name)) == opened
    assert [path.name for path in library.folder().iterdir()] == ["kept.toml"]


@pytest.mark.slow
def test_check_names_each_scene_that_would_fail(tmp_path):
    moments = {
        "fine": "{ step = 'attn.weights', layer = 1 }",
        "deep": "{ step = 'attn.weights', layer = 40 }",
        "digits": "{ prompt = 'Act 1' }",
        "absent": "{ model = 'nonesuch' }",
        "gone": "{ view = 'train', run = 'run-1' }",
    }
    scenes = [f"[[scene]]\ntitle = '{title}'\nmoment = {each}\n" for title, each in moments.items()]
    (tmp_path / "t.toml").write_text(HEAD + "".join(scenes), "utf-8")
    done = subprocess.run([*GPTWALK, "check", tmp_path / "t.toml"], capture_output=True, text=True)
    fine, *failed = done.stdout.splitlines()
    assert "FAILED" not in fine
    for line, cause in zip(failed, ["not 40", "'1'", "nonesuch", "run-1"], strict=True):
        assert cause in line
    assert (done.returncode, done.stderr.strip()) == (1, "gptwalk: 4 of 5 scenes would fail.")


@pytest.mark.slow
def test_several_processes_that_save_at_once_lose_no_talk(tmp_path, monkeypatch):
    monkeypatch.setenv("GPTWALK_HOME", str(tmp_path))
    script = f"from gptwalk.server.talks.library import add\nfor _ in range(20): add({HEAD!r}, '')"
    writers = [subprocess.Popen([sys.executable, "-c", script]) for _ in range(3)]
    assert [writer.wait() for writer in writers] == [0, 0, 0]
    assert len(library.files()) == 2 + 60  # with the two that are shipped


def test_a_talk_opens_whatever_the_bytes_and_the_case_of_its_name(tmp_path, monkeypatch):
    monkeypatch.setenv("GPTWALK_HOME", str(tmp_path))
    library.folder().mkdir()
    for name in (b"caf\xe9.toml", b"Talk.TOML", "e\u0301.toml".encode()):
        (library.folder() / os.fsdecode(name)).write_text(HEAD, encoding="utf-8")
    opened = [library.read(path).model_dump_json() for path in library.files().values()]
    assert [json.loads(each)["name"] for each in opened] == [
        "tour",
        "twenty-minutes",
        "Talk",
        "caf\ufffd",
        "é",
    ]


def test_a_disk_that_cannot_be_written_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("GPTWALK_HOME", str(tmp_path))
    library.folder().mkdir()
    (library.folder() / ".café.toml.partial").symlink_to("/dev/full")
    with pytest.raises(UserError, match=r"Cannot save into .*talks: No space left"):
        library.add(HEAD, "")
    assert not list(library.folder().iterdir())


@pytest.mark.parametrize(
    "latex",
    [
        r"\mathrm{softmax}\left(\frac{QK^\top}{\sqrt{d_k}} + M\right) V",
        r"L = -\frac{1}{T} \sum_{t=1}^{T} \log \frac{e^{z_{y_t}}}{\sum_j e^{z_j}}",
        r"\begin{pmatrix} \cos\theta & -\sin\theta \\ \sin\theta & \cos\theta \end{pmatrix}",
        r"\text{<script>}",
    ],
)
def test_a_courses_formulas_are_typeset_as_outlines(latex):
    svg = typeset(latex)
    assert ("<path" in svg, "<text" in svg, "<script" in svg) == (True, False, False)


@pytest.mark.parametrize(
    ("latex", "cause"),
    [(r"\left( x", "braces"), ("x^", "braces"), (r"\left(" * 30 + "x" + r"\right)" * 30, "nested")],
)
def test_a_formula_that_cannot_be_typeset_is_refused(latex, cause):
    with pytest.raises(UserError, match=cause):
        typeset(latex)
