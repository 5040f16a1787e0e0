"""Starting the server: the first models with their progress, and the browser."""

import socket
import threading
import time
import webbrowser
from collections.abc import Callable

import uvicorn
from rich.console import Console
from rich.progress import BarColumn, DownloadColumn, Progress, TextColumn, TransferSpeedColumn

from gptwalk.model.library.summaries import weights_of
from gptwalk.server.app import create_app
from gptwalk.server.cli.stopping import StoppableServer
from gptwalk.server.hosting.registry import Loading, Registry
from gptwalk.server.web.options import ServerOptions

_console = Console(highlight=False, markup=False, soft_wrap=True)


def say(text: str) -> None:
    _console.print(text, style="bold")


def run(
    registry: Registry,
    options: ServerOptions,
    listeners: list[socket.socket],
    open_browser: bool,
    print_key: bool,
    interrupt: Callable[[], bool] = lambda: False,
) -> None:
    """Serve until Ctrl-C, or until a model named at start fails to load."""
    url = options.own_url + (f"#key={options.keys.presenter}" if options.keys else "")
    config = uvicorn.Config(
        create_app(registry, options),
        log_level="warning",
        timeout_graceful_shutdown=1,
        # Of X-Forwarded-For, uvicorn takes the last address that is not a proxy's.
        forwarded_allow_ips=list(options.proxies) or None,
    )
    server = StoppableServer(config, registry, interrupt)
    loadings = (
        {} if registry.own_code else {name: registry.load(name) for name in registry.at_start}
    )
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

    shown = url if print_key else options.own_url
    stops = "ends the script, and then the server" if registry.own_code else "stops it"
    _console.print(f"gptwalk is at {shown} (Ctrl-C {stops})", style="bold")
    if options.site:
        _console.print(f"Anyone may visit {options.audience_url}. The key is yours alone.")
    elif options.keys:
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
