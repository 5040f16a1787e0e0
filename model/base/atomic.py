"""Saving files so that no accident, and no second process, can leave one half written."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from filelock import FileLock

from gptwalk.model.base.errors import DiskError


@contextmanager
def changing(path: Path) -> Iterator[None]:
    """Keep other threads and processes from changing `path`, a file or a folder, meanwhile."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_name(f".{path.name}.lock")):
            yield
    except OSError as error:
        raise DiskError(path, error) from None


def write_atomically(path: Path, data: bytes, mode: int = 0o666) -> None:
    """After a crash or a full disk, `path` holds either its old bytes or all the new ones."""
    unfinished = path.with_name(f".{path.name}.partial")
    try:
        with open(unfinished, "wb", opener=partial(os.open, mode=mode)) as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        unfinished.replace(path)
    except BaseException:
        with suppress(OSError):
            unfinished.unlink()
        raise
