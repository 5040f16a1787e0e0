"""`gptwalk serve`"""

from typing import Annotated
from urllib.parse import urlsplit

import typer

from gptwalk.model import catalog
from gptwalk.model.errors import UserError
from gptwalk.server import limits
from gptwalk.server.cli.options import PRECISION_HELP, SPEC_HELP, Device, DeviceOption, Precision


def serve(
    model: Annotated[
        list[str] | None,
        typer.Option(metavar="SPEC", help=f"{SPEC_HELP} Repeatable; the page opens on the first."),
    ] = None,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[
        int | None, typer.Option(min=0, max=65535, help="Default: the first free one from 8000.")
    ] = None,
    device: DeviceOption = Device.auto,
    precision: Annotated[
        Precision, typer.Option(help=f"{PRECISION_HELP} It applies to /v1 only.")
    ] = Precision.exact,
    public_url: Annotated[
        str | None, typer.Option(metavar="URL", help="The address that a proxy serves this at.")
    ] = None,
    model_memory: Annotated[
        float, typer.Option(min=0, metavar="GB", help="Weights beyond this unload an idle model.")
    ] = limits.MODEL_MEMORY_GB,
    browser: Annotated[bool, typer.Option(help="Open the page in a browser.")] = True,
) -> None:
    """Serve the page and the HTTP API."""
    entries = [catalog.resolve(spec) for spec in model or [catalog.DEFAULT_MODEL]]
    if public_url and urlsplit(public_url).scheme not in ("http", "https"):
        raise UserError(f"--public-url must start with http:// or https://, not {public_url!r}.")

    from gptwalk.model.devices import pick_device
    from gptwalk.server import launch
    from gptwalk.server.app import create_app
    from gptwalk.server.registry import Registry

    pick_device(device)
    registry = Registry(entries, device, precision == Precision.fast, model_memory)
    listener = launch.listen(host, port)
    launch.run(create_app(registry, host, public_url), registry, listener, browser)
