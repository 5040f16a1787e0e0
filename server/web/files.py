"""The page's own files, from memory: a class that scans one QR code asks for thousands at once."""

import gzip
import hashlib
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from gptwalk.server.web.assets import lean

# Not from `mimetypes`: Windows' registry can claim that a script is plain text.
_TYPES = {".js": "text/javascript", ".css": "text/css", ".ttf": "font/ttf"}


@dataclass(frozen=True)
class _Contents:
    plain: bytes
    packed: bytes
    tag: str  # the same on every replica


@lru_cache(maxsize=1024)
def _contents(file: Path, modified: int) -> _Contents:
    data = lean(file.read_text("utf-8")).encode() if file.suffix == ".js" else file.read_bytes()
    return _Contents(data, gzip.compress(data, 6), f'W/"{hashlib.sha256(data).hexdigest()[:16]}"')


class Files:
    """Serves the files that `folder` held at the start, so a request can never reach a path."""

    def __init__(self, folder: Path) -> None:
        found = (file for file in folder.rglob("*") if file.suffix in _TYPES)
        self._files = {file.relative_to(folder).as_posix(): file for file in found}

    async def get(self, request: Request) -> Response:
        if not (file := self._files.get(request.path_params["name"])):
            raise HTTPException(404)
        contents = _contents(file, file.stat().st_mtime_ns)
        # Browsers must ask before reusing a file, or an upgrade would mix old modules with new.
        headers = {"ETag": contents.tag, "Cache-Control": "no-cache", "Vary": "Accept-Encoding"}
        if contents.tag in request.headers.get("if-none-match", ""):
            return Response(status_code=304, headers=headers)
        if "gzip" not in request.headers.get("accept-encoding", ""):
            return Response(contents.plain, headers=headers, media_type=_TYPES[file.suffix])
        headers["Content-Encoding"] = "gzip"
        return Response(contents.packed, headers=headers, media_type=_TYPES[file.suffix])
