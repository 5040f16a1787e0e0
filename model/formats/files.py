"""Reading the files that every format is made of."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pydantic import BaseModel, ValidationError
from safetensors import SafetensorError, safe_open
from torch import Tensor

from gptwalk.model.base.errors import CheckpointError


def damaged(path: Path, reason: str) -> CheckpointError:
    return CheckpointError(
        f"Cannot read {path.name} of the model {path.parent.name}: {reason}. "
        "Copy, download or save it again."
    )


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Blames `path` if it cannot be opened, or if it changes while it is read."""
    try:
        before = path.stat()
        yield
        after = path.stat()
    except OSError as error:
        raise damaged(
            path, str(error.strerror) if path.exists() else "the file is missing"
        ) from None
    if (before.st_size, before.st_mtime_ns) != (after.st_size, after.st_mtime_ns):
        raise CheckpointError(f"{path.name} changed while it was being read. Try again.")


def read_text(path: Path) -> str:
    try:
        with reading(path):
            return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise damaged(path, "it is not UTF-8 text") from None


def read_json[Schema: BaseModel](path: Path, schema: type[Schema]) -> Schema:
    with checking(path):
        return schema.model_validate_json(read_text(path))


@contextmanager
def checking(path: Path) -> Iterator[None]:
    """Blames `path` for settings that are not valid."""
    try:
        yield
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))
        raise damaged(path, f"{place}: {first['msg']}" if place else first["msg"]) from None


def read_weights(path: Path) -> dict[str, Tensor]:
    """Copied into memory and never mapped, so that the file can be replaced under a running model.

    16-bit floats are widened one by one, so they are never held twice.
    """
    try:
        with reading(path), safe_open(path, "pt", backend="pread") as file:
            tensors = ((name, file.get_tensor(name)) for name in file.offset_keys())
            return {
                name: each.float() if each.is_floating_point() else each for name, each in tensors
            }
    except SafetensorError as error:
        raise damaged(path, f"it is cut short or is not a safetensors file ({error})") from None
