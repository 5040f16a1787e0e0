"""The FastAPI application."""

from importlib.metadata import version

from fastapi import FastAPI

from gptwalk.server import limits
from gptwalk.server.errors import add_error_handlers
from gptwalk.server.guards import BodyLimit, SameSiteOnly
from gptwalk.server.registry import Registry
from gptwalk.server.routes import (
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
from gptwalk.server.training.runs import Runs


def create_app(registry: Registry, host: str, public_url: str | None = None) -> FastAPI:
    app = FastAPI(
        title="gptwalk",
        version=version("gptwalk"),
        docs_url=None,  # the stock pages load their scripts from another host
        redoc_url=None,
    )
    app.state.registry = registry
    app.state.runs = Runs(registry.device)
    uploads = {importing.PATH: limits.UPLOAD_BYTES}
    app.add_middleware(BodyLimit, max_body_size=limits.BODY_BYTES, larger=uploads)
    app.add_middleware(SameSiteOnly, host=host, public_url=public_url)
    add_error_handlers(app)
    for routes in (
        page,
        models,
        tracing,
        weights,
        why,
        figures,
        talks,
        export,
        writing,
        training,
        completions,
        tokens,
    ):
        app.include_router(routes.router)
    app.include_router(importing.router)
    page.mount_files(app)
    return app
