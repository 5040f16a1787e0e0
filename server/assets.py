"""The files that make up the page."""

import base64
from functools import cache
from importlib.resources import files
from pathlib import Path

from fastapi.templating import Jinja2Templates


def data_url(kind: str, file: Path) -> str:
    return f"data:{kind};base64,{base64.b64encode(file.read_bytes()).decode()}"


_ROOT = Path(__file__).resolve().parents[1]
STATIC = _ROOT / "static"
FONTS = {
    use: Path(str(files(package))) / "files"
    for use, package in {"text": "fontpkg_figtree", "code": "fontpkg_jetbrains_mono"}.items()
}
VIEWS = ("walk", "heads", "write", "why", "train", "figure")
_SHARED = ("base", "frame", "header", "prompt", "picture", "edits")
# The last two override the others.
SHEETS = [f"css/{name}.css" for name in (*_SHARED, *VIEWS, "talk", "small", "present")]
templates = Jinja2Templates(_ROOT / "templates")
templates.env.globals["icon"] = data_url("image/svg+xml", STATIC / "icon.svg")


@cache
def modules() -> list[str]:
    return sorted(path.relative_to(STATIC).as_posix() for path in STATIC.rglob("*.js"))
