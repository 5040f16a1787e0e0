"""The page, and the files that it loads."""

from typing import Any

from fastapi import APIRouter, FastAPI, Request, Response
from starlette.middleware.gzip import GZipMiddleware

from gptwalk.server.web import assets
from gptwalk.server.web.files import Files

router = APIRouter(include_in_schema=False)


async def page(request: Request) -> Any:
    parts = {"views": assets.VIEWS, "sheets": assets.SHEETS, "modules": assets.modules()}
    html = assets.templates.TemplateResponse(
        request, "page.html", parts, headers={"Cache-Control": "no-cache"}
    )
    return GZipMiddleware(html, compresslevel=6)


@router.get("/notes")
async def notes(request: Request) -> Response:
    """The speaker's second window."""
    return assets.templates.TemplateResponse(request, "notes.html")


def add_files(app: FastAPI) -> None:
    app.add_route("/", page, include_in_schema=False)
    fonts = {f"/fonts/{use}": folder for use, folder in assets.FONTS.items()}
    for prefix, folder in {"/static": assets.STATIC, **fonts}.items():
        app.add_route(prefix + "/{name:path}", Files(folder).get, include_in_schema=False)
