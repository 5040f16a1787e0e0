"""Where a server listens, the addresses that lead to it, and its keys."""

import socket
from dataclasses import dataclass

from gptwalk.server.web.access import Keys
from gptwalk.server.web.callers import Site
from gptwalk.server.web.guards import is_loopback

EVERYWHERE = ("0.0.0.0", "::")


def loopback_for(host: str) -> str:
    """The way in from this machine, by which a key never touches the network."""
    return host if is_loopback(host) else "::1" if ":" in host else "127.0.0.1"


@dataclass(frozen=True)
class ServerOptions:
    host: str
    port: int
    public_url: str | None = None
    keys: Keys | None = None
    framed: bool = False  # whether other pages may show this one in a frame
    site: Site | None = None  # if anyone may come in with no key
    proxies: tuple[str, ...] = ()  # networks whose X-Forwarded-For is believed, if not loopback

    @property
    def own_url(self) -> str:
        return self._url(loopback_for(self.host))

    @property
    def audience_url(self) -> str:
        """Asked each time, since a laptop often joins the room's network after it starts."""
        if self.public_url:
            return f"{self.public_url.rstrip('/')}/"
        return self._url(_network_address() if self.host in EVERYWHERE else self.host)

    def _url(self, host: str) -> str:
        return f"http://[{host}]:{self.port}/" if ":" in host else f"http://{host}:{self.port}/"


def _network_address() -> str:
    """Connecting a UDP socket sends nothing. It only asks which interface would be used."""
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        try:
            probe.connect(("192.0.2.1", 9))
        except OSError:  # a network with no way out
            return f"{socket.gethostname().removesuffix('.local')}.local"
        return str(probe.getsockname()[0])
