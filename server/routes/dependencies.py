"""What a route is handed from the app."""

from typing import Annotated

from fastapi import Depends, Request

from gptwalk.server.hosting.registry import Registry


async def _registry(request: Request) -> Registry:
    registry: Registry = request.app.state.registry
    return registry


Models = Annotated[Registry, Depends(_registry)]
