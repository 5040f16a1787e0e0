"""Texts for those who bring none."""

import hashlib
import urllib.request
from http.client import HTTPException
from pathlib import Path

from gptwalk.model import catalog
from gptwalk.model.atomic import write_atomically
from gptwalk.model.errors import DownloadError
from gptwalk.model.training.texts import Text, from_files, from_string

SHAKESPEARE_URL = (
    "https://raw.githubusercontent.com/karpathy/char-rnn/master/data/tinyshakespeare/input.txt"
)
SHAKESPEARE_SHA256 = "86c4e6aa9db7c042ec79f339dcb96d42b0075e16b8fc2e86bf0ca57e2dc565ed"
_MOST_BYTES = 2**21  # the real file is about half of this
_PATIENCE = 10  # seconds


def shakespeare_path() -> Path:
    return catalog.home() / "data" / "tinyshakespeare.txt"


def has_shakespeare() -> bool:
    return shakespeare_path().is_file() and _is_shakespeare(shakespeare_path().read_bytes())


def tiny_shakespeare() -> Text:
    """Downloaded the first time, and again only if the copy on disk is damaged."""
    path = shakespeare_path()
    if not has_shakespeare():
        _download(path)
    return Text("Tiny Shakespeare", from_files([path]).pieces)


def python_docs() -> Text:
    """The help topics inside every Python, about half a million characters."""
    from pydoc_data.topics import topics

    return from_string("\n".join(topics.values()), "Python's documentation")


def _is_shakespeare(data: bytes) -> bool:
    return hashlib.sha256(data).hexdigest() == SHAKESPEARE_SHA256


def _download(path: Path) -> None:
    try:
        with urllib.request.urlopen(SHAKESPEARE_URL, timeout=_PATIENCE) as response:
            data = response.read(_MOST_BYTES)
        if not _is_shakespeare(data):
            raise _failure("what arrived has the wrong SHA-256", path)
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, data)
    except (OSError, HTTPException) as error:
        raise _failure(str(getattr(error, "reason", error)), path) from error


def _failure(cause: str, path: Path) -> DownloadError:
    return DownloadError(
        f"Could not download Tiny Shakespeare: {cause}. "
        f"Try again, or save {SHAKESPEARE_URL} as {path}.",
        code="download_failed",
        param="text",
    )
