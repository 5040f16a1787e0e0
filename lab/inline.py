"""The page inside a notebook: a server on a thread, and a frame that shows it."""

import html
import threading
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self
from urllib.parse import urlencode

from pydantic_core import to_json

from gptwalk.model.library.catalog import Entry
from gptwalk.server.hosting.own import Own

_HOST = "127.0.0.1"


def serve(entry: Entry, device: str, own: Own | None = None) -> str:
    """Start serving one model on this machine, and return the page's address."""
    import uvicorn

    from gptwalk.server.app import create_app
    from gptwalk.server.hosting.registry import Registry
    from gptwalk.server.web.options import ServerOptions
    from gptwalk.server.web.sockets import listen

    listeners = listen(_HOST, 0)
    options = ServerOptions(_HOST, listeners[0].getsockname()[1], framed=True)
    app = create_app(Registry([entry], device, own=own), options)
    server = uvicorn.Server(uvicorn.Config(app, log_config=None))
    threading.Thread(target=server.run, args=(listeners,), daemon=True).start()
    return options.own_url


@dataclass(frozen=True)
class Page:
    url: str
    height: int

    @classmethod
    def at(cls, address: str, state: Mapping[str, object], height: int) -> Self:
        pairs = {key: _written(value) for key, value in state.items()}
        return cls(f"{address}#{urlencode(pairs)}", height)

    def _repr_html_(self) -> str:
        size = f"width: 100%; height: {self.height:d}px; border: 0"
        return f'<iframe src="{html.escape(self.url)}" title="gptwalk" style="{size}"></iframe>'


def _written(value: object) -> str:
    if isinstance(value, list):
        return to_json(value, inf_nan_mode="strings").decode()
    return str(int(value) if isinstance(value, bool) else value)
