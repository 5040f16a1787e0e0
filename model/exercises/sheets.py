"""The file that a student gets, and the marker line that names its exercise. Imports no torch."""

import ast
import re
from functools import cache
from pathlib import Path

from gptwalk.model.base.errors import UserError
from gptwalk.model.exercises.catalog import EXERCISES, Exercise

VERSION = 1
_MARKER = re.compile(rb"\W*#\s*gptwalk-exercise\b\s*(\w*)[\s:]*(\w*)")
_BLANK = "    raise NotImplementedError  # your code goes here"
_HEAD = '''\
# gptwalk-exercise {version}: {exercise.name}
"""A tiny GPT that lacks one part. Write the body of `{exercise.function}`.

gptwalk run FILE     shows your values beside the right ones, each time you save
gptwalk check FILE   says whether it is right
python FILE          trains the model, and lets it write
"""'''


@cache
def _solved() -> str:
    return Path(__file__).with_name("solved.py").read_text("utf-8")


def functions_in(text: str) -> dict[str, ast.FunctionDef]:
    return {node.name: node for node in ast.parse(text).body if isinstance(node, ast.FunctionDef)}


def given_in(text: str) -> set[str]:
    """The functions that are still as the student got them."""
    ours = {ast.dump(each) for each in functions_in(_solved()).values()}
    return {name for name, each in functions_in(text).items() if ast.dump(each) in ours}


def task(exercise: Exercise) -> list[str]:
    """Its docstring's paragraphs: a headline, the work, and the shapes."""
    said = ast.get_docstring(functions_in(_solved())[exercise.function]) or ""
    return [each.replace("\n", " ") for each in said.split("\n\n")]


def sheet(exercise: Exercise) -> str:
    lines, function = _solved().split("\n"), functions_in(_solved())[exercise.function]
    lines[function.body[0].end_lineno : function.end_lineno] = [_BLANK]
    head = _HEAD.format(version=VERSION, exercise=exercise)
    lines[: ast.parse(_solved()).body[0].end_lineno] = [head]
    return "\n".join(lines)


def exercise_of(script: Path) -> Exercise | None:
    """None for a script with no marker."""
    for number, line in enumerate(script.read_bytes().splitlines(), 1):
        if marker := _MARKER.match(line):
            version, name = (each.decode() for each in marker.groups())
            if version != str(VERSION) or name not in EXERCISES:
                raise UserError(
                    f"{script}:{number}: This gptwalk knows no exercise {name!r:.40} of version "
                    f"{version!r:.20}. Update gptwalk, or name the exercise with --exercise."
                )
            return EXERCISES[name]
    return None
