"""The files that make up the page."""

import base64
import json
import re
import tomllib
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

from fastapi.templating import Jinja2Templates

from gptwalk.model.lessons.tables import TRAINING_STEP_OF
from gptwalk.model.tracing.tables import STEP_OF


def data_url(kind: str, file: Path) -> str:
    return f"data:{kind};base64,{base64.b64encode(file.read_bytes()).decode()}"


_ROOT = Path(__file__).resolve().parents[2]
STATIC = _ROOT / "static"
FONTS = {
    use: Path(str(files(package))) / "files"
    for use, package in {"text": "fontpkg_figtree", "code": "fontpkg_jetbrains_mono"}.items()
}
VIEWS = ("walk", "heads", "write", "why", "train", "figure", "slide", "failure")
_SHARED = ("base", "frame", "header", "prompt", "picture", "edits")
# The last three override the others.
SHEETS = [f"css/{name}.css" for name in (*_SHARED, *VIEWS, "talk", "small", "levels", "present")]
# What each picture asks for beyond the pass's tensors. The page and the exports both follow it.
NEEDS: dict[str, dict[str, Any]] = json.loads((STATIC / "js/pictures/needs.json").read_bytes())
templates = Jinja2Templates(_ROOT / "templates")
templates.env.globals["icon"] = data_url("image/svg+xml", STATIC / "icon.svg")
templates.env.globals["glossary"] = tomllib.loads(
    (_ROOT / "templates/glossary.toml").read_text("utf-8")
)["term"]
templates.env.globals["declared"] = {"needs": NEEDS, "steps": {**STEP_OF, **TRAINING_STEP_OF}}


# The rest of js/export is fetched when something is saved, and an export never needs it.
_EAGER_EXPORTS = ("exporter", "gathering", "offers", "recording", "sliders", "images", "svg")
_COMMENT = re.compile(r"^ *(?:/\*\*(?:[^*]|\*(?!/))*\*/|//.*)$|^ +", re.MULTILINE)


@cache
def modules() -> list[str]:
    """Those that the page loads at its start."""
    files = STATIC.rglob("*.js")
    eager = (file for file in files if file.parent.name != "export" or file.stem in _EAGER_EXPORTS)
    return sorted(file.relative_to(STATIC).as_posix() for file in eager)


def lean(code: str) -> str:
    """A module less its indents and whole-line comments. Every line keeps its number."""
    return _COMMENT.sub(lambda found: "\n" * found[0].count("\n"), code)
