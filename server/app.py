"""The FastAPI application."""

from importlib.metadata import version

from fastapi import FastAPI

from gptwalk.server.hosting.registry import Registry
from gptwalk.server.routes import (
    access,
    answers,
    completions,
    export,
    importing,
    managing,
    models,
    page,
    parts,
    patching,
    script,
    talks,
    tokens,
    training,
    writing,
)
from gptwalk.server.training.runs import Runs
from gptwalk.server.web import limits
from gptwalk.server.web.access import Gate
from gptwalk.server.web.errors import add_error_handlers
from gptwalk.server.web.guards import BodyLimit, ContentPolicy, SameSiteOnly
from gptwalk.server.web.options import ServerOptions

_ROUTES = (
    page, access, models, importing, managing, answers, patching, writing, training, talks,
    export, parts, completions, tokens, script,
)  # fmt: skip


def create_app(registry: Registry, options: ServerOptions) -> FastAPI:
    app = FastAPI(
        title="gptwalk",
        version=version("gptwalk"),
        docs_url=None,  # the stock pages load their scripts from another host
        redoc_url=None,
    )
    app.state.registry, app.state.options = registry, options
    app.state.runs = Runs(registry.device, registry.may_see)
    uploads = {importing.PATH: limits.UPLOAD_BYTES}
    app.add_middleware(BodyLimit, max_body_size=limits.BODY_BYTES, larger=uploads)
    app.add_middleware(Gate, options.keys, options.public_url, options.site)
    app.add_middleware(
        SameSiteOnly, options.host, options.public_url, keyed=options.keys is not None
    )
    app.add_middleware(ContentPolicy, framed=options.framed)
    add_error_handlers(app)
    page.add_files(app)  # first, since routes are tried in order and these are asked for most
    for routes in _ROUTES:
        app.include_router(routes.router)
    return app
