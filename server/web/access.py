"""Keys for a server that others can reach: the presenter's, and a limited one for the audience."""

import hmac
import re
import secrets
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from pydantic import BaseModel, ValidationError
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from gptwalk.model.base.atomic import changing, write_atomically
from gptwalk.model.base.errors import UserError
from gptwalk.model.library import catalog
from gptwalk.server.web import limits
from gptwalk.server.web.callers import CALLER, Caller, ForbiddenError, Role, Site, is_audience
from gptwalk.server.web.errors import BusyError, error_response
from gptwalk.server.web.guards import came_through, is_loopback
from gptwalk.server.web.visitors import Visitors, lane_of

_KEY = re.compile(r"[\w.~-]{12,200}", re.ASCII)
_PUBLIC = re.compile(r"/(|notes|healthz|static/.*|fonts/.*)")  # the page's own code
# What is not named here is the presenter's alone, so a new route starts closed.
_FOR_THE_AUDIENCE = re.compile(
    r"/v1/.*|/tokenize|/detokenize|/tokenizer_info|/api/("
    r"access|models|models/load|chat_prompt|trace|tensor|cell|predictions|heads|attended|weights"
    r"|neighbours|write|effect|lens|attribution|patching|kinds|figure|talks/open"
    r"|backflow|lesson|turns"
    r"|flow|map|operation|meaning|tally|talks/formula|training|training/watch|training/step)"
)
_NO_KEY = (
    "This server needs a key. Open the link that it printed or the presenter's QR code, "
    "or send the key as a bearer token."
)


class _KeyFile(BaseModel):
    format: Literal["gptwalk-key"] = "gptwalk-key"
    version: Literal[1] = 1
    key: str


@dataclass(frozen=True, repr=False)
class Keys:
    presenter: str

    def __post_init__(self) -> None:
        if not _KEY.fullmatch(self.presenter):
            raise UserError("A key needs 12 to 200 letters, digits or any of . _ ~ and -.")

    @classmethod
    def remembered(cls) -> Keys:
        """Made once and kept in the home folder, so that a restart leaves every link working."""
        file = catalog.home() / "key.json"
        if not file.exists():
            with changing(file):
                if not file.exists():
                    kept = _KeyFile(key=secrets.token_urlsafe(18))
                    write_atomically(file, kept.model_dump_json().encode(), mode=0o600)
        try:
            return cls(_KeyFile.model_validate_json(file.read_bytes()).key)
        except OSError, ValidationError:
            raise UserError(f"Cannot read the key in {file}. Delete it for a new one.") from None

    @cached_property
    def audience(self) -> str:
        """Derived, so that replicas with one key agree on it. It does not give that key away."""
        return hmac.new(self.presenter.encode(), b"audience", "sha256").hexdigest()[:20]

    def role(self, authorization: str) -> Role | None:
        scheme, _, given = authorization.partition(" ")
        roles: dict[Role, str] = {"presenter": self.presenter, "audience": self.audience}
        for role, key in roles.items():
            if scheme.lower() == "bearer" and hmac.compare_digest(given.encode(), key.encode()):
                return role
        return None


class Gate:
    """Names the caller, checks the key, and bounds how much of the server the audience holds."""

    def __init__(
        self,
        app: ASGIApp,
        keys: Keys | None,
        public_url: str | None = None,
        site: Site | None = None,
    ) -> None:
        if site and not keys:
            raise ValueError("With no keys, every visitor would be the owner.")
        self._app, self._keys, self._public_url, self._site = app, keys, public_url, site
        self._visitors = site and Visitors(app, site.per_address)
        self._in_flight: Counter[str] = Counter()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or _PUBLIC.fullmatch(scope["path"]):
            return await self._app(scope, receive, send)
        headers, address = Headers(scope=scope), str((scope.get("client") or [""])[0])
        role = self._keys.role(headers.get("authorization", "")) if self._keys else "owner"
        if not (role := role or ("audience" if self._site else None)):
            error = UserError(_NO_KEY, code="invalid_api_key")
            refusal = error_response(error, 401, {"WWW-Authenticate": "Bearer"})
            return await refusal(scope, receive, send)
        exposed = role == "presenter" and not self._is_private(address, headers)
        # A class behind one router shares an address, so each page names itself.
        client = headers.get("gptwalk-client", "")[:64] or address
        CALLER.set(Caller("audience", client, exposed) if exposed else Caller(role, client))
        if not is_audience():
            return await self._app(scope, receive, send)
        if not _FOR_THE_AUDIENCE.fullmatch(scope["path"]):
            return await error_response(ForbiddenError("do that"))(scope, receive, send)
        if self._visitors:
            CALLER.set(Caller("audience", lane_of(address, client), exposed, self._site))
            return await self._visitors.serve(address, client, scope, receive, send)
        share = limits.CLIENT_REQUESTS if "gptwalk-client" in headers else limits.ADDRESS_REQUESTS
        if self._in_flight[client] >= share or self._in_flight.total() >= limits.AUDIENCE_REQUESTS:
            return await error_response(BusyError())(scope, receive, send)
        self._in_flight[client] += 1
        try:
            await self._app(scope, receive, send)
        finally:
            self._in_flight[client] -= 1
            if not self._in_flight[client]:
                del self._in_flight[client]

    def _is_private(self, address: str, headers: Headers) -> bool:
        """Whether the request came from this machine, or by the way that --public-url names."""
        return is_loopback(address) or came_through(self._public_url, headers)
