"""Keeping other web sites, and huge requests, away from a server that trusts its callers."""

import ipaddress
import socket
from collections.abc import Mapping
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from gptwalk.model.base.errors import UserError
from gptwalk.server.web import limits
from gptwalk.server.web.callers import CALLER
from gptwalk.server.web.errors import TooLargeError, error_response

_FORWARDED = ("forwarded", "x-forwarded-for", "x-forwarded-host", "x-real-ip", "via")
_POLICY = "default-src 'self'; img-src 'self' data:; object-src 'none'; base-uri 'none'"
# What Docker and Podman call this machine. A local network could answer to these names too.
_FROM_CONTAINERS = {"host.docker.internal", "host.containers.internal"}
_USUAL_PORTS = {"http": ":80", "https": ":443"}  # which browsers leave out of an Origin


def is_loopback(host: str) -> bool:
    address = _address(host)
    return address.is_loopback if address else host == "localhost"


def came_through(public_url: str | None, headers: Headers) -> bool:
    """A proxy either keeps the Host that the browser sent, or says that it forwarded."""
    if not public_url:
        return False
    named = _host_name(headers) == urlsplit(public_url).hostname
    return named or any(header in headers for header in _FORWARDED)


class SameSiteOnly:
    """Checks Host against DNS rebinding, and Origin against pages of other sites."""

    def __init__(self, app: ASGIApp, host: str, public_url: str | None, keyed: bool) -> None:
        self.app = app
        self.on_network = not is_loopback(host)
        self.names = {host.lower(), *(_FROM_CONTAINERS if keyed else ())}
        if self.on_network:
            self.names |= {socket.gethostname().lower(), f"{socket.gethostname().lower()}.local"}
        self.origins = set()
        if public_url:
            public = urlsplit(public_url.lower())
            self.names.add(public.hostname or "")
            netloc = public.netloc.removesuffix(_USUAL_PORTS[public.scheme])
            self.origins.add(f"{public.scheme}://{netloc}")

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        problem = self._problem(Headers(scope=scope)) if scope["type"] == "http" else None
        handler = error_response(UserError(problem, code="forbidden"), 403) if problem else self.app
        await handler(scope, receive, send)

    def _problem(self, headers: Headers) -> str | None:
        host, origin = headers.get("host", "").lower(), headers.get("origin")
        name = _host_name(headers)
        if name in _FROM_CONTAINERS - self.names:
            return f"A client at {name} needs a key. Start the server with --key, and send that."
        # Only a name can be rebound, so a server on the network answers to its bare addresses.
        if not (is_loopback(name) or name in self.names or (self.on_network and _address(name))):
            return f"This server does not answer to the Host {host!r}. See --public-url."
        if origin is not None and origin.lower() not in {f"http://{host}", *self.origins}:
            return f"Requests from the Origin {origin!r} are refused."
        if not self.origins and (forwarded := next((h for h in _FORWARDED if h in headers), None)):
            return f"This request came through a proxy ({forwarded}). See --public-url."
        return None


class ContentPolicy:
    """The browser runs the page's own files and nothing else, whatever a prompt holds."""

    def __init__(self, app: ASGIApp, framed: bool) -> None:
        """If `framed`, other pages may show this one, as a notebook does."""
        policy = _POLICY + ("" if framed else "; frame-ancestors 'self'")
        self.app = app
        self.headers = [
            (b"content-security-policy", policy.encode()),
            (b"x-content-type-options", b"nosniff"),
            (b"referrer-policy", b"same-origin"),
        ]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_policy(message: Message) -> None:
            if message["type"] == "http.response.start":
                message = {**message, "headers": [*message.get("headers", ()), *self.headers]}
            await send(message)

        await self.app(scope, receive, with_policy)


class BodyLimit:
    """Starlette's limit, which on its own would refuse a declared length in plain text."""

    def __init__(
        self, app: ASGIApp, max_body_size: int, larger: Mapping[str, int] | None = None
    ) -> None:
        """`larger` gives some paths a limit of their own."""
        self.app, self.usual, self.larger = app, max_body_size, larger or {}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        limit = self.larger.get(scope.get("path", ""), self.usual)
        if CALLER.get().site:
            limit = limits.VISITOR_BODY_BYTES
        declared = Headers(scope=scope).get("content-length", "") if scope["type"] == "http" else ""
        if declared.isdecimal() and int(declared) > limit:
            await error_response(TooLargeError(limit))(scope, receive, send)
        else:
            await RequestBodyLimitMiddleware(self.app, limit)(scope, receive, send)


def _host_name(headers: Headers) -> str:
    host = headers.get("host", "").lower()
    return host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]


def _address(name: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(name)
    except ValueError:
        return None
