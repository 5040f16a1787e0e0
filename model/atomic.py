"""Saving a file so that no accident can leave it half written."""

import os
from pathlib import Path


def write_atomically(path: Path, data: bytes) -> None:
    """After a crash or a full disk, `path` holds either its old bytes or all the new ones."""
    partial = path.with_name(f".{path.name}.partial")
    try:
        with partial.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
