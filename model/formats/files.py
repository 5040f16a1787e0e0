"""Reading the files that every format is made of."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError
from safetensors import SafetensorError, safe_open
from torch import Tensor

from gptwalk.model.errors import CheckpointError

Schema = TypeVar("Schema", bound=BaseModel)


def damaged(path: Path, reason: str) -> CheckpointError:
    return CheckpointError(
        f"Cannot read {path.name} of the model {path.parent.name}: {reason}. "
        "Copy, download or train the model again."
    )


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise damaged(path, str(error.strerror)) from None
    except UnicodeDecodeError:
        raise damaged(path, "it is not UTF-8 text") from None


def read_json(path: Path, schema: type[Schema]) -> Schema:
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
    """Float32 is mapped, not copied. 16-bit floats are widened one by one, so never held twice."""
    if not path.is_file():
        raise damaged(path, "the file is missing")
    try:
        with safe_open(path, "pt") as mapped, safe_open(path, "pt", backend="pread") as file:
            return {
                name: file.get_tensor(name).float()
                if file.get_slice(name).get_dtype() in ("F16", "BF16")
                else mapped.get_tensor(name)
                for name in file.offset_keys()
            }
    except SafetensorError as error:
        raise damaged(path, f"it is cut short or is not a safetensors file ({error})") from None
