"""Texts for those who bring none."""

import hashlib
from pathlib import Path

import httpx

from gptwalk.model.base.atomic import changing, write_atomically
from gptwalk.model.base.errors import DownloadError
from gptwalk.model.library import catalog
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
    """httpx brings its own certificates. Some builds of Python have none."""
    try:
        with httpx.stream(
            "GET", SHAKESPEARE_URL, timeout=_PATIENCE, follow_redirects=True
        ) as reply:
            if not reply.is_success:
                raise _failure(f"{reply.status_code} {reply.reason_phrase}", path)
            data = next(reply.iter_bytes(_MOST_BYTES), b"")
    except httpx.HTTPError as error:
        raise _failure(str(error), path) from error
    if not _is_shakespeare(data):
        raise _failure("what arrived has the wrong SHA-256", path)
    with changing(path):
        write_atomically(path, data)


def _failure(cause: str, path: Path) -> DownloadError:
    return DownloadError(
        f"Could not download Tiny Shakespeare: {cause}. "
        f"Try again, or save {SHAKESPEARE_URL} as {path}.",
        code="download_failed",
        param="text",
    )
