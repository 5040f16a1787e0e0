"""The data of an export. static/js/data/embedded.js reads it."""

import base64
import gzip
import hashlib
from typing import Any

from pydantic_core import to_json
from torch import Tensor


class Bundle:
    """Each part is compressed by itself and kept once, so the page unpacks only what it shows."""

    def __init__(self) -> None:
        self.parts: dict[str, str] = {}
        self.replies: list[tuple[str, dict[str, Any], str]] = []  # path, request, part
        self.passes: list[dict[str, Any]] = []
        self.models: dict[str, Any] = {}  # their examples
        self.chatty: list[str] = []  # those with a chat template

    @property
    def size(self) -> int:
        return sum(map(len, self.parts.values()))

    def add(self, data: bytes) -> str:
        name = hashlib.sha256(data).hexdigest()[:12]
        if name not in self.parts:
            self.parts[name] = base64.b64encode(gzip.compress(data, 4, mtime=0)).decode()
        return name

    def add_json(self, value: object) -> str:
        return self.add(to_json(value, inf_nan_mode="strings"))

    def add_floats(self, values: Tensor) -> str:
        """All the first bytes, then all the second: the exponents then lie together, and shrink."""
        floats = values.float().contiguous().numpy().astype("<f4", copy=False)
        return self.add(floats.reshape(-1, 1).view("u1").T.tobytes())
