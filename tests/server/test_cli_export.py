"""`gptwalk export --link` and `--talk`."""

import json
import re
import select
import socket
import subprocess
import sys

import av
import pytest
from PIL import Image
from pypdf import PdfReader

from gptwalk.model.base.errors import UserError
from gptwalk.server.cli import drawing
from gptwalk.server.cli.commands import app
from gptwalk.server.export import browsers
from gptwalk.server.talks import library

LINK = "#model=pocket&step=attn.weights&detail=idea&speed=4"
TALK = """format = "gptwalk-talk"
version = 1
title = "From a file"

[[scene]]
title = "First"
notes = "Привет"
moment = { view = "slide" }
"""


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(library, "SHIPPED", dict(library.SHIPPED))


def export(line):
    app(["export", *line.split()], standalone_mode=False)


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("--output a.mp4", "Name one thing"),
        ("hello --talk tour --output a.mp4", "Name one thing"),
        ("--link #t=1 --output a.mov", "must end in one of .html, .mp4"),
        ("--link #t=1 --output site", "must end in one of"),
        ("--talk tour --output a.png", "no suffix for a static site"),
        ("--link #t=1 --embed --output a.mp4", "ending in .html"),
        ("--link #t=1 --square --output a.png", "are for .mp4"),
        ("--link #t=1 --seed 3 --output a.png", "holds its own"),
        ("--link nonsense --output a.png", "is not a link"),
        ("--link http://localhost/ --output a.png", "nothing after a #"),
        ("--link #t=1 --output kept/old.png", "add --overwrite"),
        ("--link #t=1 --output none/a.png", "there is no folder"),
        ("--talk tour --output kept", "is not empty"),
        ("--talk missing --output a.pdf", "There is no talk called 'missing'"),
        ("--talk kept/old.png --output a.pdf", "old.png"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(tmp_path, line, said):
    (tmp_path / "kept").mkdir()
    (tmp_path / "kept/old.png").write_text("mine")
    with pytest.raises(UserError, match=re.escape(said)):
        export(line)
    assert [path.read_text() for path in tmp_path.rglob("*.*")] == ["mine"]


@pytest.mark.parametrize(("is_terminal", "answer"), [(False, True), (True, False), (True, True)])
def test_a_browser_is_fetched_only_after_a_yes(monkeypatch, is_terminal, answer):
    runs = []
    monkeypatch.setattr(browsers, "installed", lambda: None)
    monkeypatch.setattr(browsers, "fetched", lambda: "chrome" if runs else None)
    monkeypatch.setattr(subprocess, "run", lambda command, check: runs.append(command))
    monkeypatch.setattr(sys.stdin, "isatty", lambda: is_terminal)
    monkeypatch.setattr("typer.confirm", lambda *_, **__: answer)
    if is_terminal and answer:
        assert drawing.find_browser() == "chrome"
    else:
        with pytest.raises(UserError, match="playwright install"):
            drawing.find_browser()
        assert not runs


def test_a_site_replaces_its_own_files_and_no_others(tmp_path, monkeypatch):
    files = {"index.html": "new", "scenes/0.js": "é"}
    monkeypatch.setattr("gptwalk.server.cli.export._drawn", lambda *_: json.dumps(files).encode())
    (site := tmp_path / "site").mkdir()
    for name in ("index.html", "CNAME"):
        (site / name).write_text("old")
    export("--talk tour --output site --overwrite")
    found = [path for path in site.rglob("*") if path.is_file()]
    texts = {path.relative_to(site).as_posix(): path.read_text("utf-8") for path in found}
    assert texts == {**files, "CNAME": "old"}


@pytest.mark.slow
def test_a_link_becomes_a_video_without_its_host_being_asked(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as host:
        link = f"http://127.0.0.1:{host.getsockname()[1]}/{LINK}&key=secret"
        export(f"--link {link} --square --small --output a.mp4")
        assert not select.select([host], [], [], 0)[0]
    frames = list(av.open(tmp_path / "a.mp4").decode(video=0))
    assert (len(frames), frames[0].width, frames[0].height) == (30, 540, 540)


@pytest.mark.slow
def test_a_link_becomes_an_image_or_says_why_it_cannot(tmp_path):
    export(f"--link {LINK} --output a.PNG")
    assert Image.open(tmp_path / "a.PNG").width > 2000
    with pytest.raises(UserError, match="layer=9, which cannot be shown"):
        export(f"--link {LINK}&layer=9 --output b.gif")
    assert [path.name for path in tmp_path.iterdir()] == ["a.PNG"]


@pytest.mark.slow
def test_a_talks_file_exports_and_a_scene_that_fails_is_named(tmp_path):
    (file := tmp_path / "tour.toml").write_text(TALK, "utf-8")
    export("--talk tour.toml --output a.pdf")
    [page] = PdfReader(tmp_path / "a.pdf").pages
    assert page.annotations[0].get_object()["/Contents"] == "Привет"
    assert "From a file" not in [
        library.read(each).talk.title for each in library.folder().glob("*.toml")
    ]
    file.write_text(f'{TALK}[[scene]]\ntitle = "Lost"\nmoment = {{ model = "gone" }}', "utf-8")
    with pytest.raises(UserError, match=r"Scene 2, “Lost”, cannot be shown\..*gone"):
        export("--talk tour.toml --output b.pdf")
