"""A process is killed outright in mid-save, or finds that the disk takes no more."""

import resource
import signal
import subprocess
import sys

import pytest
import torch

from gptwalk.model.formats import native
from gptwalk.server.talks import library
from gptwalk.server.talks.format import Talk, render
from tests.support.servers import running_server
from tests.support.toys import toy_model

pytestmark = pytest.mark.slow

# Dies just before the nth file takes its place, with only half of it written.
DYING = """
import os, signal, sys
files = 0
def die(event, arguments):
    global files
    if event == "os.rename" and str(arguments[0]).endswith(".partial"):
        if (files := files + 1) == {nth}:
            os.truncate(arguments[0], os.path.getsize(arguments[0]) // 2)
            os.kill(os.getpid(), signal.SIGKILL)
sys.addaudithook(die)
"""
BY_HAND = "# Written by hand\n" + render(Talk(title="Kept"))


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("GPTWALK_HOME", str(tmp_path))


def killed_in(code, nth):
    done = subprocess.run([sys.executable, "-c", DYING.format(nth=nth) + code])
    assert done.returncode == -signal.SIGKILL


@pytest.mark.parametrize("nth", [1, 2], ids=["backup", "talk"])
def test_a_kill_while_a_talk_is_saved_leaves_the_last_save_and_room_for_the_next(nth):
    opened = library.add(BY_HAND, "a")
    save = f"library.save('kept', library.Talk(title='Lost'), {opened.revision!r})"
    killed_in(f"from gptwalk.server.talks import library; {save}", nth)
    assert list(library.files()) == [*library.SHIPPED, "kept"]
    assert library.read(library.find("kept")) == opened
    assert library.save("kept", Talk(title="Next"), opened.revision).talk.title == "Next"
    assert sorted(path.suffix for path in library.folder().iterdir()) == [".bak", ".toml"]


@pytest.mark.parametrize("nth", [1, 2], ids=["weights", "manifest"])
def test_a_kill_while_a_model_is_replaced_leaves_the_old_one_and_room_for_the_next(nth, tmp_path):
    folder, old = tmp_path / "models" / "mine", toy_model()
    native.write(old, folder)
    sys_argv = ["gptwalk", "import", "bigram", "--name", "mine", "--overwrite"]
    killed_in(f"sys.argv = {sys_argv}; from gptwalk.server.cli import main; main()", nth)
    assert torch.equal(native.read(folder).next_logits([1, 2]), old.next_logits([1, 2]))
    native.write(old, folder)
    assert [path.name for path in folder.glob("*weights*")] == [
        native.read_manifest(folder).weights
    ]


def test_a_server_that_can_write_no_more_says_so_and_keeps_the_talk():
    opened = library.add(render(Talk(title="Kept")), "a")
    with running_server("--model", "bigram") as server:
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (4096, 4096))
        longer = {"title": "Lost " * 2000}
        refused = server.post("/api/talks/save", name="kept", talk=longer, revision=opened.revision)
        assert "Earlier saves are whole" in refused.json()["error"]["message"]
        assert server.json("/api/talks/open", name="kept")["text"] == opened.text
