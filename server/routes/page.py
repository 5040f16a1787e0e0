"""The page, and the files that it loads."""

from fastapi import APIRouter, FastAPI, Request, Response

from gptwalk.server.web import assets
from gptwalk.server.web.files import Files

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


def add_files(app: FastAPI) -> None:
    fonts = {f"/fonts/{use}": folder for use, folder in assets.FONTS.items()}
    for prefix, folder in {"/static": assets.STATIC, **fonts}.items():
        app.add_route(prefix + "/{name:path}", Files(folder).get, include_in_schema=False)
