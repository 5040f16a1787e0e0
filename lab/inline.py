"""The page at one moment, as a notebook shows it."""

import html
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any
from urllib.parse import urlencode

from pydantic_core import to_json

if TYPE_CHECKING:
    from gptwalk.lab.hosting import Host


@dataclass(frozen=True, repr=False)
class Page:
    _host: Callable[[], Host]
    state: Mapping[str, Any]
    height: int

    @property
    def fragment(self) -> str:
        return "#" + urlencode({key: _written(value) for key, value in self.state.items()})

    @property
    def url(self) -> str:
        """For a browser on this machine. Asking for it starts a server."""
        return self._host().url + self.fragment

    def _ipython_display_(self) -> None:
        from IPython.core.getipython import get_ipython

        if not hasattr(get_ipython(), "kernel"):
            return print(self.url)  # a terminal

        from gptwalk.lab.widget import show

        show(self._host(), self.state, self.fragment, self.height)

    def _repr_html_(self) -> str:
        """For notebooks that do not run IPython."""
        size = f"width: 100%; height: {self.height:d}px; border: 0"
        return f'<iframe src="{html.escape(self.url)}" title="gptwalk" style="{size}"></iframe>'

    def __repr__(self) -> str:
        return f"<gptwalk page of {self.state['model']}: see its .url>"


def _written(value: object) -> str:
    if isinstance(value, list):
        return to_json(value, inf_nan_mode="strings").decode()
    return str(int(value) if isinstance(value, bool) else value)
