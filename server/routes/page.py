"""The page, and the files that it loads."""

from importlib.resources import files
from pathlib import Path

from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.staticfiles import StaticFiles
from fastapi.templating import Jinja2Templates
from starlette.middleware.gzip import GZipMiddleware
from starlette.types import Scope

_ROOT = Path(__file__).resolve().parents[2]
_STATIC = _ROOT / "static"
_FONTS = {"text": "fontpkg_figtree", "code": "fontpkg_jetbrains_mono"}
_VIEWS = ("walk", "heads", "write", "why", "train")
_templates = Jinja2Templates(_ROOT / "templates")
router = APIRouter(include_in_schema=False)


@router.get("/")
async def page(request: Request) -> Response:
    parts = {
        "views": _VIEWS,
        "sheets": [f"css/{name}.css" for name in ("base", "frame", "figure", "edits", *_VIEWS, "small")],
        "modules": sorted(path.relative_to(_STATIC).as_posix() for path in _STATIC.rglob("*.js")),
    }
    return _templates.TemplateResponse(
        request, "page.html", parts, headers={"Cache-Control": "no-cache"}
    )


class _Files(StaticFiles):
    """Browsers must ask before reusing a file, or an upgrade would mix old modules with new."""

    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        response.headers["Cache-Control"] = "no-cache"
        if path.endswith(".js"):  # Windows' registry can claim that these are plain text
            response.headers["Content-Type"] = "text/javascript; charset=utf-8"
        return response


def mount_files(app: FastAPI) -> None:
    folders = {"/static": _STATIC}
    folders |= {f"/fonts/{use}": Path(str(files(name))) / "files" for use, name in _FONTS.items()}
    for prefix, folder in folders.items():
        app.mount(prefix, GZipMiddleware(_Files(directory=folder), compresslevel=4))
