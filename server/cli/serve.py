"""`gptwalk serve`"""

import ipaddress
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
    proxy: Annotated[
        list[str] | None,
        typer.Option(
            metavar="ADDRESS",
            help="The address or network that the proxy connects from, if not this machine. "
            "Only its X-Forwarded-For is believed. Repeatable.",
        ),
    ] = None,
    public: Annotated[
        bool, typer.Option("--public", help="Let anyone in as audience, with no key.")
    ] = False,
    talk: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="With --public, a talk of yours to show. Repeatable."),
    ] = None,
    per_address: Annotated[
        int,
        typer.Option(
            min=1, metavar="N", help="With --public, how many visitors may share one address."
        ),
    ] = limits.VISITORS_AT_ONE_ADDRESS,
    key: Annotated[
        str | None,
        typer.Option(
            envvar="GPTWALK_KEY",
            help="Off loopback, behind a proxy or public, the default is one made once.",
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
    if proxy and not public_url:
        raise UserError("--proxy needs --public-url, the address that the proxy serves this at.")
    if talk and not public:
        raise UserError("--talk needs --public. For a class, share the talk from the page.")
    proxies = tuple(map(_network, proxy or ()))

    from gptwalk.model.assembly.devices import pick_device
    from gptwalk.server.cli import launch
    from gptwalk.server.hosting.public import PublicRegistry
    from gptwalk.server.hosting.registry import Registry
    from gptwalk.server.talks import library
    from gptwalk.server.web.access import Keys
    from gptwalk.server.web.callers import Site
    from gptwalk.server.web.guards import is_loopback
    from gptwalk.server.web.options import ServerOptions
    from gptwalk.server.web.sockets import listen

    for name in talk or ():
        library.read(library.find(name))
    site = Site(tuple(talk or ()), per_address) if public else None
    shared = public or public_url or not is_loopback(host)
    keys = Keys(key) if key is not None else Keys.remembered() if shared else None
    pick_device(device)
    kind = PublicRegistry if public else Registry
    registry = kind(entries, device, precision == Precision.fast, model_memory)
    listeners = listen(host, port)
    port = listeners[0].getsockname()[1]
    options = ServerOptions(host, port, public_url, keys, site=site, proxies=proxies)
    launch.run(registry, options, listeners, browser, print_key=key is None)


def _network(proxy: str) -> str:
    try:
        return str(ipaddress.ip_network(proxy, strict=False))
    except ValueError:
        message = f"--proxy takes an address or a network, such as 172.17.0.0/16, not {proxy!r}."
        raise UserError(message) from None
