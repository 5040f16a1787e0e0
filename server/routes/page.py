"""The page, and the files that it loads."""

from typing import Any
from urllib.parse import quote

from fastapi import APIRouter, FastAPI, Request, Response
from starlette.middleware.gzip import GZipMiddleware

from gptwalk.server.web import assets, languages
from gptwalk.server.web.files import Files

router = APIRouter(include_in_schema=False)
_LANGUAGE = "gptwalk-language"  # a cookie


async def page(request: Request) -> Any:
    parts = {"views": assets.VIEWS, "sheets": assets.SHEETS, "modules": assets.modules()}
    headers = {"Cache-Control": "no-cache", "Vary": "Accept-Language, Cookie"}
    html = assets.templates.TemplateResponse(
        request, "page.html", {**parts, "catalogue": _catalogue(request)}, headers=headers
    )
    if chosen := request.query_params.get("lang"):  # the page's other windows and frames follow
        html.set_cookie(_LANGUAGE, quote(chosen[:20]), samesite="strict")
    return GZipMiddleware(html, compresslevel=6)


@router.get("/notes")
async def notes(request: Request) -> Response:
    """The speaker's second window."""
    return assets.templates.TemplateResponse(
        request, "notes.html", {"catalogue": _catalogue(request)}
    )


def _catalogue(request: Request) -> dict[str, object] | None:
    chosen = request.query_params.get("lang") or request.cookies.get(_LANGUAGE)
    return languages.for_reader(chosen or request.headers.get("accept-language", ""))


def add_files(app: FastAPI) -> None:
    app.add_route("/", page, include_in_schema=False)
    fonts = {f"/fonts/{use}": folder for use, folder in assets.FONTS.items()}
    for prefix, folder in {"/static": assets.STATIC, **fonts}.items():
        app.add_route(prefix + "/{name:path}", Files(folder).get, include_in_schema=False)
