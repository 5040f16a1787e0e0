"""Starting the server: the socket, the first models with their progress, and the browser."""

import errno
import socket
import threading
import time
import webbrowser
from contextlib import ExitStack

import uvicorn
from rich.console import Console
from rich.progress import BarColumn, DownloadColumn, Progress, TextColumn, TransferSpeedColumn

from gptwalk.model.errors import UserError
from gptwalk.model.summaries import weights_of
from gptwalk.server.app import create_app
from gptwalk.server.registry import Loading, Registry
from gptwalk.server.site import EVERYWHERE, Site, loopback_for
from gptwalk.server.stopping import StoppableServer

FIRST_PORT = 8000
_console = Console(highlight=False, markup=False, soft_wrap=True)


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


def run(
    registry: Registry,
    site: Site,
    listeners: list[socket.socket],
    open_browser: bool,
    print_key: bool,
) -> None:
    """Serve until Ctrl-C, or until a model named at start fails to load."""
    url = site.own_url + (f"#key={site.keys.presenter}" if site.keys else "")
    config = uvicorn.Config(
        create_app(registry, site), log_level="warning", timeout_graceful_shutdown=1
    )
    server = StoppableServer(config, registry)
    loadings = {name: registry.load(name) for name in registry.at_start}
    failures: list[BaseException] = []

    def report() -> None:
        for name, loading in loadings.items():
            _show_download(name, loading)
            if error := loading.result.exception():
                failures.append(error)
                server.should_exit = True
                return
            model = loading.result.result().model
            weights = weights_of(model.card)
            held = weights and f", with the weights of {weights}"
            _console.print(f"{name} is ready on {model.device.type}{held}.")
            for note in model.notes:
                _console.print(note, markup=False)

    shown = url if print_key else site.own_url
    _console.print(f"gptwalk is at {shown} (Ctrl-C stops it)", style="bold")
    if site.keys:
        _console.print("The key is yours alone. In the page, Share invites the audience.")
    threading.Thread(target=report, daemon=True).start()
    if open_browser:
        threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()
    server.run(listeners)
    if failures:
        raise failures[0]


def _show_download(name: str, loading: Loading) -> None:
    while not loading.result.done() and not loading.downloaded[1]:
        time.sleep(0.02)
    if not loading.downloaded[1]:
        return
    _console.print(f"Downloading {name}. This happens once.")
    columns = TextColumn(name, markup=False), BarColumn(), DownloadColumn(), TransferSpeedColumn()
    with Progress(*columns, console=_console) as progress:
        task = progress.add_task(name)
        while True:
            finished = loading.result.done()
            progress.update(task, completed=loading.downloaded[0], total=loading.downloaded[1])
            if finished:
                return
            time.sleep(0.1)
