"""What a saved notebook keeps of a figure: the page, its opening picture, and a still."""

import base64
import gzip
import html
import json
import uuid
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from pydantic import ValidationError

from gptwalk.lab.opening import add_opening
from gptwalk.model.base.errors import UserError
from gptwalk.server.answers.index import ANSWERS
from gptwalk.server.export.bundle import Bundle
from gptwalk.server.export.document import document
from gptwalk.server.hosting.registry import Served

REPLY_BYTES = 500_000  # of what the live page was told, as it lies in the file
# Only what a model computes: no list of models or runs, and no talk with its notes.
_KEPT = {f"api/{path}" for path in (*ANSWERS, "write", "patching")}
# A frame's own links would otherwise lead to the notebook's address. What is hidden needs one.
_IN_A_FRAME = """<base href="about:srcdoc"><style>
#share-menu > :not(#copy-python, #save-png, #save-svg), [id^=talk-export] { display: none; }
</style>"""


def framed(page: str, head: str = "") -> str:
    return page.replace("<title>", f"{_IN_A_FRAME}{head}<title>", 1)


class Keepsake:
    def __init__(self, start: str, height: int) -> None:
        self.name = f"gptwalk-{uuid.uuid4().hex}"
        self.still = ""  # a data: address
        self._start, self._height = start, height
        self._replies: dict[str, str] = {}
        self._room = REPLY_BYTES
        self._page = ""

    def open(self, state: Mapping[str, Any], served: Served) -> None:
        """Compute the opening picture's data, which a run with no browser never asks for."""
        bundle = Bundle()
        with suppress(UserError, ValidationError, ValueError):  # the live page says what is wrong
            add_opening(bundle, state, served)
        self._page = framed(document(bundle, self._start))

    def wants(self, path: str, key: str) -> bool:
        return path in _KEPT and key not in self._replies and len(key) < self._room

    def keep(self, key: str, reply: bytes) -> bool:
        """Whether there was room. `key` is the page's own name for the request."""
        packed = base64.b64encode(gzip.compress(reply, 4, mtime=0)).decode()
        if key in self._replies or len(key) + len(packed) > self._room:
            return False
        self._room -= len(key) + len(packed)
        self._replies[key] = packed
        return True

    def output(self) -> dict[str, str]:
        data = json.dumps({"replies": self._replies, "stops": {}}).replace("<", "\\u003c")
        before, end, after = self._page.rpartition("</body>")
        page = f'{before}<script id="recorded" type="application/json">{data}</script>{end}{after}'
        size = f"width: 100%; height: {self._height:d}px; border: 0"
        # An untrusted notebook loses its frames and styles, which leaves the still in sight.
        still = self.still and f'<img alt="gptwalk" src="{html.escape(self.still)}">'
        hiding = f"<style>#{self.name} img {{ display: none; }}</style>"
        return {
            "text/plain": "<gptwalk figure>",
            "text/html": f'<div id="{self.name}">{hiding}'
            f'{still}<iframe title="gptwalk, as saved" style="{size}" allow="fullscreen" '
            f'srcdoc="{html.escape(page)}"></iframe></div>',
        }
