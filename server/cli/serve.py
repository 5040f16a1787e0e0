"""`gptwalk serve`"""

from typing import Annotated
from urllib.parse import urlsplit

import typer

from gptwalk.model.base.errors import UserError
from gptwalk.model.library import catalog
from gptwalk.server.cli.options import (
    PRECISION_HELP,
    SPEC_HELP,
    BrowserOption,
    Device,
    DeviceOption,
    PortOption,
    Precision,
)
from gptwalk.server.web import limits


def serve(
    model: Annotated[
        list[str] | None,
        typer.Option(metavar="SPEC", help=f"{SPEC_HELP} Repeatable; the page opens on the first."),
    ] = None,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: PortOption = None,
    device: DeviceOption = Device.auto,
    precision: Annotated[
        Precision, typer.Option(help=f"{PRECISION_HELP} It applies to /v1 only.")
    ] = Precision.exact,
    public_url: Annotated[
        str | None, typer.Option(metavar="URL", help="The address that a proxy serves this at.")
    ] = None,
    key: Annotated[
        str | None,
        typer.Option(
            envvar="GPTWALK_KEY",
            help="Off loopback or behind a proxy, the default is one made once.",
        ),
    ] = None,
    model_memory: Annotated[
        float,
        typer.Option(
            min=0,
            metavar="GB",
            help="For weights and KV caches. Beyond it, an idle model is unloaded.",
        ),
    ] = limits.MODEL_MEMORY_GB,
    browser: BrowserOption = True,
) -> None:
    """Serve the page and the HTTP API."""
    entries = [catalog.resolve(spec) for spec in model or [catalog.DEFAULT_MODEL]]
    if public_url and urlsplit(public_url).scheme not in ("http", "https"):
        raise UserError(f"--public-url must start with http:// or https://, not {public_url!r}.")

    from gptwalk.model.assembly.devices import pick_device
    from gptwalk.server.cli import launch
    from gptwalk.server.hosting.registry import Registry
    from gptwalk.server.web.access import Keys
    from gptwalk.server.web.guards import is_loopback
    from gptwalk.server.web.options import ServerOptions
    from gptwalk.server.web.sockets import listen

    shared = public_url or not is_loopback(host)
    keys = Keys(key) if key is not None else Keys.remembered() if shared else None
    pick_device(device)
    registry = Registry(entries, device, precision == Precision.fast, model_memory)
    listeners = listen(host, port)
    options = ServerOptions(host, listeners[0].getsockname()[1], public_url, keys)
    launch.run(registry, options, listeners, browser, print_key=key is None)
