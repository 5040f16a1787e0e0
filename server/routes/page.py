"""The page, and the files that it loads."""

from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.staticfiles import StaticFiles
from starlette.middleware.gzip import GZipMiddleware
from starlette.types import Scope

from gptwalk.server import assets

router = APIRouter(include_in_schema=False)


@router.get("/")
async def page(request: Request) -> Response:
    parts = {"views": assets.VIEWS, "sheets": assets.SHEETS, "modules": assets.modules()}
    return assets.templates.TemplateResponse(
        request, "page.html", parts, headers={"Cache-Control": "no-cache"}
    )


@router.get("/notes")
async def notes(request: Request) -> Response:
    """The speaker's second window."""
    return assets.templates.TemplateResponse(request, "notes.html")


class _Files(StaticFiles):
    """Browsers must ask before reusing a file, or an upgrade would mix old modules with new."""

    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        response.headers["Cache-Control"] = "no-cache"
        if path.endswith(".js"):  # Windows' registry can claim that these are plain text
            response.headers["Content-Type"] = "text/javascript; charset=utf-8"
        return response


def mount_files(app: FastAPI) -> None:
    fonts = {f"/fonts/{use}": folder for use, folder in assets.FONTS.items()}
    for prefix, folder in {"/static": assets.STATIC, **fonts}.items():
        app.mount(prefix, GZipMiddleware(_Files(directory=folder), compresslevel=4))
