"""Opening the sockets that a server listens on."""

import errno
import socket
from contextlib import ExitStack

from gptwalk.model.base.errors import UserError
from gptwalk.server.web.options import EVERYWHERE, loopback_for

FIRST_PORT = 8000


def listen(host: str, port: int | None) -> list[socket.socket]:
    """On `host`, and on loopback too. With no port named, takes the first free one from 8000."""
    hosts = [host] if host in EVERYWHERE else list(dict.fromkeys([host, loopback_for(host)]))
    for candidate in range(FIRST_PORT, FIRST_PORT + 100) if port is None else [port]:
        try:
            return _bind(hosts, candidate)
        except OSError as error:
            failure = error
            if error.errno != errno.EADDRINUSE:
                break
    raise UserError(
        f"Cannot listen on {host}, port {candidate}: {failure.strerror}. "
        "Choose another with --host or --port."
    )


def _bind(hosts: list[str], port: int) -> list[socket.socket]:
    listeners = []
    with ExitStack() as closing_on_failure:
        for host in hosts:
            family = socket.AF_INET6 if ":" in host else socket.AF_INET
            listener = socket.create_server((host, port), family=family, backlog=2048)
            listeners.append(closing_on_failure.enter_context(listener))
            # Accepted connections inherit this. Without it, small replies stall for 40 ms.
            listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            port = listener.getsockname()[1]
        closing_on_failure.pop_all()
    return listeners
