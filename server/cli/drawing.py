"""Making a file with the page's own export code: a server of our own, and a headless browser."""

import base64
import os
import shutil
import subprocess
import sys
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING

import typer
from rich.console import Console
from rich.progress import Progress

from gptwalk.model.base.errors import UserError
from gptwalk.server.export import browsers

if TYPE_CHECKING:
    from playwright.sync_api import Page

    from gptwalk.server.hosting.registry import Registry

_HOST = "127.0.0.1"
_PART = 6 * 2**20  # bytes of the file that cross from the browser at a time
_COMMAND = "import('./static/js/export/command.js')"
_START = f"""async ([format, options]) => {{
    await import('./static/js/main.js');
    return (await {_COMMAND}).start(format, options);
}}"""
_LOOK = "({ bar, file, problem }) => [bar.value, file?.size ?? null, problem ?? null]"
_READ = f"async ({{ file }}, [from, to]) => (await {_COMMAND}).read(file, from, to)"


def find_browser() -> str:
    """Nothing is downloaded without a yes."""
    if named := os.environ.get("GPTWALK_BROWSER"):
        if not (path := shutil.which(named)):
            raise UserError(f"GPTWALK_BROWSER names {named}, which is not a program.")
        return path
    if path := browsers.installed() or browsers.fetched():
        return path
    need = "This export is drawn in Chrome, Edge or Chromium, and none was found."
    if sys.stdin.isatty() and typer.confirm(f"{need} Download Chromium, about 200 MB?", err=True):
        subprocess.run(browsers.FETCH, check=False)
        if path := browsers.fetched():
            return path
        need = "Chromium could not be downloaded."
    raise UserError(
        f"{need} Install one, name it in GPTWALK_BROWSER, or run: {' '.join(browsers.FETCH)}"
    )


def draw(
    browser: str, registry: Registry, fragment: str, job: str, options: Mapping[str, object]
) -> bytes:
    """`job` is one of those in static/js/export/jobs.js."""
    from playwright.sync_api import Error, sync_playwright

    try:
        with _serving(registry) as url, sync_playwright() as playwright:
            running = playwright.chromium.launch(executable_path=browser)
            page = running.new_page(viewport={"width": 1280, "height": 720})
            return _run(page, f"{url}#{fragment}", job, options)
    except Error as error:
        raise UserError(f"The browser failed: {error.message.splitlines()[0]}") from None


def _run(page: Page, url: str, job: str, options: Mapping[str, object]) -> bytes:
    faults: list[str] = []
    page.on("pageerror", lambda error: faults.append(error.message))
    page.goto(url, timeout=120_000)
    status = page.evaluate_handle(_START, [job, options])
    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as progress:
        task = progress.add_task("Drawing", total=1)
        while True:
            done, size, problem = status.evaluate(_LOOK)
            if problem is not None or faults:
                raise UserError(problem or f"The page failed: {faults[0]}")
            if size is not None:
                break
            progress.update(task, completed=done)
            page.wait_for_timeout(200)
    parts = (status.evaluate(_READ, [at, at + _PART]) for at in range(0, size, _PART))
    return b"".join(map(base64.b64decode, parts))


@contextmanager
def _serving(registry: Registry) -> Iterator[str]:
    import uvicorn

    from gptwalk.server.app import create_app
    from gptwalk.server.cli.stopping import StoppableServer
    from gptwalk.server.web.options import ServerOptions
    from gptwalk.server.web.sockets import listen

    listeners = listen(_HOST, 0)
    options = ServerOptions(_HOST, listeners[0].getsockname()[1])
    app = create_app(registry, options)
    config = uvicorn.Config(app, log_level="error", timeout_graceful_shutdown=1)
    server = StoppableServer(config, registry, lambda: False)
    thread = threading.Thread(target=server.run, args=(listeners,), daemon=True)
    thread.start()
    try:
        yield options.own_url
    finally:
        server.should_exit = True
        thread.join()
