"""Any right answer passes, and each wrong one fails at its line."""

import subprocess
import sys

import pytest
import torch

from gptwalk.model.base.errors import UserError
from gptwalk.model.exercises.cases import cases
from gptwalk.model.exercises.catalog import EXERCISES
from gptwalk.model.exercises.exams import Exam
from gptwalk.model.exercises.sheets import exercise_of, sheet
from gptwalk.model.scripts.reports import Command
from tests.support.answers import ATTENTION, BLANK, RIGHT, WRONG, answered
from tests.support.servers import GPTWALK
from tests.support.students import line_of

pytestmark = pytest.mark.slow
SOUND = answered("attention", ATTENTION)


@pytest.fixture
def script(tmp_path):
    return tmp_path / "mine.py"


def marked(script, text, **options):
    script.write_bytes(text if isinstance(text, bytes) else text.encode())
    return Exam(Command(script), exercise_of(script), **options).verdict()


@pytest.mark.parametrize("name", EXERCISES)
def test_untouched_it_gets_its_task(name, script):
    verdict = marked(script, sheet(EXERCISES[name]))
    assert (verdict.state, verdict.finding.place.line) == ("unwritten", line_of(script, BLANK))
    assert verdict.comparison.yours is None


@pytest.mark.parametrize(("name", "n"), [(e, n) for e in EXERCISES for n in range(len(RIGHT[e]))])
def test_a_right_answer_passes(name, n, script):
    verdict = marked(script, answered(name, RIGHT[name][n]))
    assert verdict.state == "right", verdict.finding


@pytest.mark.parametrize("mistake", WRONG)
def test_a_mistake_fails_at_its_line(mistake, script):
    name, body, said = WRONG[mistake]
    verdict = marked(script, answered(name, body))
    assert verdict.state in ("wrong", "stuck")
    assert verdict.finding.place.line == line_of(script, "# here"), verdict.finding
    assert said in str(verdict.finding)


def test_the_numbers_shown_are_the_students_and_the_right_ones(script):
    shown = marked(script, answered("attention", WRONG["no root"][1])).comparison
    q, k, _ = (each[0, 0] for each in cases(EXERCISES["attention"])[0])
    for cells, divisor in (shown.yours, 4), (shown.right, 2):
        numbers = torch.tensor([[float(each.replace("−", "-")) for each in row] for row in cells])
        torch.testing.assert_close(numbers, q @ k.T / divisor, atol=0.006, rtol=0)
    assert shown.caption == "The scores of text 0, head 0, out of 2×3×5×5"


def test_a_remembered_answer_fails(script):
    body = "return torch.tensor(0.0)"
    answer = marked(script, answered("loss", body)).finding.sentence.split()[6].rstrip(".")
    verdict = marked(script, answered("loss", f"return torch.tensor({answer})"))
    assert verdict.state == "wrong"
    assert "right for some inputs" in verdict.finding.sentence


def test_a_given_function_that_was_changed_takes_the_blame(script):
    verdict = marked(script, SOUND.replace("(future, -torch.inf)", "(future, 0)"))
    assert verdict.finding.place.line == line_of(script, "(future, 0)")


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("def attention(", "def attend(", "There is no function `attention`"),
        ("TEXT =", "raise SystemExit(0)\nTEXT =", "There is no function `attention`"),
        ("TEXT =", "import nothing\nTEXT =", "ModuleNotFoundError"),
        ("    return w @ v", "    import os; os._exit(0)", "The script crashed"),
        ("    return w @ v", "    while True: pass", "The code does not end"),
        ("    return w @ v", "    return input()", "EOFError"),
        ("def attention(q: Tensor, ", "def attention(", "takes 2 positional arguments"),
    ],
)
def test_a_broken_file_fails(old, new, said, script):
    verdict = marked(script, SOUND.replace(old, new), patience=2)
    assert verdict.state != "right"
    assert said in str(verdict.finding)
    assert "while" not in new or verdict.finding.place.line == line_of(script, new)


@pytest.mark.parametrize("ending", ["\r\n", "\r"])
def test_a_file_from_another_editor_is_read_alike(ending, script):
    text = answered("attention", WRONG["axis"][1])
    plain = marked(script, text).finding
    saved = text.replace("    ", "\t").replace("\n", ending).encode("utf-8-sig")
    found = marked(script, saved).finding
    assert (found.place.line, found.sentence) == (plain.place.line, plain.sentence)


def test_marking_changes_no_file(script):
    assert marked(script, f"{SOUND}\nopen(__file__ + '.log', 'w').close()").state == "right"
    assert [*script.parent.iterdir()] == [script]


@pytest.mark.parametrize("marker", ["2: attention", "1: atention", ""])
def test_a_marker_that_is_not_known_is_refused(marker, script):
    script.write_text(SOUND.replace("1: attention", marker))
    with pytest.raises(UserError, match=r"mine.py:1: .* --exercise"):
        exercise_of(script)


def test_the_command_line_from_the_list_to_the_mark(script):
    def gptwalk(*arguments):
        done = subprocess.run([*GPTWALK, *arguments], cwd=script.parent, capture_output=True)
        return done.returncode, (done.stdout + done.stderr).decode()

    listing = [sys.executable, "-X", "importtime", *GPTWALK[1:], "exercise"]
    listed = subprocess.run(listing, capture_output=True, text=True, check=True)
    assert [line.split()[0] for line in listed.stdout.splitlines()[:7]] == [*RIGHT]
    assert " torch\n" not in listed.stderr
    assert gptwalk("exercise", "mask")[0] == 0
    assert exercise_of(script.with_name("mask.py")).name == "mask"
    assert gptwalk("exercise", "attention", "--output", "mine.py")[0] == 0
    status, said = gptwalk("check", "mine.py")
    assert status == 1
    assert said.startswith(f"mine.py:{line_of(script, BLANK)}: Write `attention`.")

    script.write_text(SOUND.partition("\n")[2])
    assert gptwalk("exercise", "attention", "--output", "mine.py")[0] == 1
    assert gptwalk("check", "mine.py", "--exercise", "attention")[0] == 0
    assert gptwalk("check", "mine.py", "mask.py", "--exercise", "attention")[0] == 1
    trained = subprocess.check_output([sys.executable, "-I", script], text=True)
    assert "the cat sat on the mat" in trained
    assert gptwalk("exercise", "attention", "--output", "mine.py", "--overwrite")[0] == 0
    assert BLANK in script.read_text()
