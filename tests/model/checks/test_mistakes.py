"""Each planted mistake is found at its line, and sound scripts have none."""

import subprocess

import pytest

from gptwalk.model.scripts.processes import Rehearsal
from gptwalk.model.scripts.reports import Command
from tests.support.servers import GPTWALK
from tests.support.students import MISTAKES, STYLES, copied, line_of

pytestmark = pytest.mark.slow


def found_in(script, monkeypatch, *arguments):
    monkeypatch.chdir(script.parent)
    [ended] = Rehearsal(Command(script, arguments), sends_model=False).reports()
    assert ended.saw_training or ended.failure
    return [(f.kind, f.place.line) for f in (*filter(None, [ended.failure]), *ended.findings)]


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.mark.parametrize("style", STYLES)
def test_sound_code_has_no_finding(style, tmp_path, monkeypatch):
    assert found_in(copied(tmp_path, style), monkeypatch) == []


@pytest.mark.parametrize("name", MISTAKES)
def test_a_mistake_is_found_at_its_line(name, tmp_path, monkeypatch):
    kind, old, new, blamed = MISTAKES[name]
    script = copied(tmp_path, "my_gpt", old, new)
    found = found_in(script, monkeypatch)
    if name == "plain list":  # `eval()` does not reach those blocks either
        found.remove(("randomness", line_of(script, "F.dropout")))
    assert found == [(kind, line_of(script, blamed))]


@pytest.mark.parametrize(
    ("style", "old", "new", "kind", "blamed"),
    [
        ("many_heads", "match / 6**0.5, -1", "match, -1", "scale", "torch.bmm"),
        ("many_heads", "masked_fill_(", "masked_fill(", "leak", "torch.softmax"),
        ("many_heads", "rows += self", "rows + self", "positions", "self.table(ids)"),
        ("many_heads", "rows[:, 1:]", "rows[:, :-1]", "targets", "CrossEntropyLoss"),
        ("by_hand", ".log_softmax(-1)", ".softmax(-1)", "probabilities", "softmax(-1)"),
        ("by_hand", "z - z.mean(-1,", "z - z.mean(1,", "leak", "z.mean(1"),
        ("by_hand", "q * 4**-0.5", "q", "scale", '"bihd,bjhd'),
        ("stock", "self.body(x, mask)", "self.body(x)", "leak", "self.body(x)"),
        ("stock", "columns[1:]", "columns[:-1]", "targets", "cross_entropy"),
    ],
)
def test_in_other_styles(style, old, new, kind, blamed, tmp_path, monkeypatch):
    script = copied(tmp_path, style, old, new)
    assert found_in(script, monkeypatch)[0] == (kind, line_of(script, blamed))


def test_no_file_is_changed_however_the_script_writes(tmp_path, monkeypatch):
    writing = """
import os, pathlib, shutil, sqlite3, subprocess, tempfile, numpy, safetensors.torch
torch.save(model.state_dict(), "best.pt")
assert torch.load("best.pt").keys() == model.state_dict().keys()
safetensors.torch.save_file({"a": torch.ones(1)}, "best.safetensors")
numpy.save("notes", [1])
with open("notes.txt", "a") as file:
    file.write(" and more")
assert pathlib.Path("notes.txt").read_text() == "mine and more"
os.makedirs("runs/new/deep")
pathlib.Path("runs/new/deep/part").write_text("new")
os.replace("runs/new/deep/part", "runs/old")
assert sorted(os.listdir("runs")) == ["new", "old"] and open("runs/old").read() == "new"
shutil.copy("notes.txt", "best.pt")
shutil.rmtree("runs")
os.remove("notes.txt")
assert not os.path.exists("notes.txt") and not os.path.exists("runs/old")
sqlite3.connect("runs.db").execute("create table t (a)")
os.system("echo gone > best.pt")
subprocess.run(["rm", "best.pt"], check=True)
with tempfile.TemporaryDirectory() as folder, tempfile.NamedTemporaryFile(dir=folder) as file:
    file.write(b"a")
"""
    script = copied(tmp_path, "my_gpt", "model = Net()\n", f"model = Net()\n{writing}")
    (tmp_path / "runs").mkdir()
    for name in ("best.pt", "best.safetensors", "notes.txt", "notes.npy", "log.txt", "runs/old"):
        (tmp_path / name).write_text("mine")
    before = contents(tmp_path)
    assert found_in(script, monkeypatch, "1000000000") == []
    assert contents(tmp_path) == before


def test_a_crash_is_a_finding(tmp_path, monkeypatch):
    script = copied(tmp_path, "my_gpt", "model = Net()", "import os; os._exit(7)")
    assert found_in(script, monkeypatch) == [("error", 1)]


def test_the_command_prints_each_line_and_says_so_in_its_status(tmp_path):
    def check(*arguments):
        command = [*GPTWALK, "check", *arguments]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    script = copied(tmp_path, "my_gpt", *MISTAKES["no scale"][1:3])
    failed, passed = check("my_gpt.py", "1000000000"), check("stock.py")
    assert (failed.returncode, passed.returncode) == (1, 0)
    assert failed.stdout.startswith(f"my_gpt.py:{line_of(script, 'q @ k')}: The scores are not")
    assert passed.stdout == "No mistakes found in stock.py.\n"
    assert "There is no file other.py" in check("other.py").stderr
