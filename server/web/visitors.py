"""On a public site: what one page, one address and one request may take."""

import asyncio
import ipaddress
import json
import time
import zlib
from collections import Counter
from collections.abc import Callable, Hashable
from contextlib import suppress

from cachetools import TTLCache
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from gptwalk.server.web import limits
from gptwalk.server.web.errors import BusyError, TooLongError, error_body, error_response

_REMEMBERED = 50_000  # names, in each allowance
_RECORDS = {"application/x-ndjson": "{}\n", "text/event-stream": "data: {}\n\n"}
_TOO_MANY = "Too many requests have come from your network. Try again in a second."


def network_of(address: str, bits: int = 64) -> str:
    """An IPv4 address is itself. One IPv6 machine can take any address in its /64."""
    try:
        found = ipaddress.ip_address(address)
    except ValueError:
        return "unknown"
    if isinstance(found, ipaddress.IPv4Address):
        return str(found)
    return str(found.ipv4_mapped or ipaddress.IPv6Network((int(found), bits), strict=False))


def lane_of(address: str, page: str) -> str:
    """Turns on the worker go by this name. New names for a page give an address no more turns."""
    return f"{network_of(address)} {zlib.crc32(page.encode()) % limits.ADDRESS_LANES}"


class Allowance:
    """For each name, requests a second and requests at once."""

    def __init__(
        self, rate: float, at_once: int, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self._rate, self._at_once, self._clock = rate, at_once, clock
        self.in_flight: Counter[Hashable] = Counter()
        # When its past requests will have been paid for. A name that owes nothing is forgotten.
        self._paid_at = TTLCache[Hashable, float](_REMEMBERED, limits.BURST_SECONDS, clock)

    def has_room(self, name: Hashable) -> bool:
        owed = self._paid_after_another(name) - self._clock()
        return self.in_flight[name] < self._at_once and owed <= limits.BURST_SECONDS

    def enter(self, name: Hashable) -> None:
        self._paid_at[name] = self._paid_after_another(name)
        self.in_flight[name] += 1

    def leave(self, name: Hashable) -> None:
        self.in_flight[name] -= 1
        if not self.in_flight[name]:
            del self.in_flight[name]

    def _paid_after_another(self, name: Hashable) -> float:
        return max(self._paid_at.get(name, 0.0), self._clock()) + 1 / self._rate


class Visitors:
    def __init__(self, app: ASGIApp, per_address: int) -> None:
        self._app = app
        rate, at_once = per_address * limits.VISITOR_RATE, per_address * limits.VISITOR_REQUESTS
        at_once = max(at_once, limits.CLIENT_REQUESTS)
        # A page chooses its name, so its limit only keeps one runaway page from its classmates.
        self._pages = Allowance(limits.PAGE_RATE, limits.CLIENT_REQUESTS)
        self._addresses = Allowance(rate, at_once)
        self._blocks = Allowance(2 * rate, 2 * at_once)  # one customer may hold a whole /48

    async def serve(
        self, address: str, page: str, scope: Scope, receive: Receive, send: Send
    ) -> None:
        network, block = network_of(address), network_of(address, 48)
        names = {self._pages: (network, page), self._addresses: network, self._blocks: block}
        if not all(each.has_room(name) for each, name in names.items()):
            return await error_response(BusyError(_TOO_MANY))(scope, receive, send)
        # The second half of the room is kept for those who hold little of it.
        is_light = self._blocks.in_flight[block] < limits.CROWDED_REQUESTS
        if self._blocks.in_flight.total() >= limits.AUDIENCE_REQUESTS // (1 if is_light else 2):
            return await error_response(BusyError())(scope, receive, send)
        for each, name in names.items():
            each.enter(name)
        try:
            await self._in_time(scope, receive, send)
        finally:
            for each, name in names.items():
                each.leave(name)

    async def _in_time(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Cancelling a request stops its work on the worker, as a hang-up does."""
        kind: str | None = None  # of the reply, once it has begun

        async def watched(message: Message) -> None:
            nonlocal kind
            if message["type"] == "http.response.start":
                kind = Headers(raw=message["headers"]).get("content-type", "").partition(";")[0]
            await send(message)

        try:
            async with asyncio.timeout(limits.VISITOR_SECONDS) as deadline:
                return await self._app(scope, receive, watched)
        except TimeoutError:
            if not deadline.expired():
                raise
        error = TooLongError(limits.VISITOR_SECONDS)
        if kind is None:
            await error_response(error)(scope, receive, send)
        elif kind in _RECORDS:
            last = _RECORDS[kind].format(json.dumps(error_body(error))).encode()
            with suppress(TimeoutError):
                async with asyncio.timeout(1):  # the visitor may have stopped reading
                    await send({"type": "http.response.body", "body": last})
