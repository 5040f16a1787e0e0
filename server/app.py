"""The FastAPI application."""

from importlib.metadata import version

from fastapi import FastAPI

from gptwalk.server import limits
from gptwalk.server.access import Gate
from gptwalk.server.errors import add_error_handlers
from gptwalk.server.guards import BodyLimit, ContentPolicy, SameSiteOnly
from gptwalk.server.registry import Registry
from gptwalk.server.routes import (
    access,
    completions,
    export,
    figures,
    importing,
    models,
    page,
    talks,
    tokens,
    tracing,
    training,
    weights,
    why,
    writing,
)
from gptwalk.server.site import Site
from gptwalk.server.training.runs import Runs

_ROUTES = (
    page, access, models, importing, tracing, weights, why, figures, writing, training, talks,
    export, completions, tokens,
)  # fmt: skip


def create_app(registry: Registry, site: Site) -> FastAPI:
    app = FastAPI(
        title="gptwalk",
        version=version("gptwalk"),
        docs_url=None,  # the stock pages load their scripts from another host
        redoc_url=None,
    )
    app.state.registry, app.state.site = registry, site
    app.state.runs = Runs(registry.device, registry.may_see)
    uploads = {importing.PATH: limits.UPLOAD_BYTES}
    app.add_middleware(BodyLimit, max_body_size=limits.BODY_BYTES, larger=uploads)
    app.add_middleware(Gate, site.keys, site.public_url)
    app.add_middleware(SameSiteOnly, site.host, site.public_url, keyed=site.keys is not None)
    app.add_middleware(ContentPolicy, framed=site.framed)
    add_error_handlers(app)
    page.add_files(app)  # first, since routes are tried in order and these are asked for most
    for routes in _ROUTES:
        app.include_router(routes.router)
    return app
