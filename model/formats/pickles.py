"""Pickles, read so that none can run code or claim more memory than it has bytes."""

import io
import pickle
import pickletools
import re
import warnings
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import NoReturn

import torch
from torch import Tensor

from gptwalk.model.errors import CheckpointError
from gptwalk.model.formats import files

_WRAPPERS = re.compile(r"^(?:_orig_mod\.|module\.)+")  # of torch.compile and of data parallelism
_FORBIDDEN = re.compile(r"GLOBAL (\S+)")
_SAVE_AGAIN = "Save it again with `torch.save(model.state_dict(), FILE)`."


def read_checkpoint(path: Path) -> object:
    """What `torch.save` or safetensors wrote. Tensors stay on disk until they are used."""
    if path.suffix == ".safetensors":
        return files.read_weights(path)
    if not path.is_file() or not path.stat().st_size:
        raise files.damaged(path, f"the file is {'empty' if path.exists() else 'missing'}")
    try:
        zipped = zipfile.is_zipfile(path)  # before torch 1.6 it was not, and cannot be mapped
        if zipped:
            _check_archive(path)
        with warnings.catch_warnings(action="ignore"):
            return torch.load(path, weights_only=True, mmap=zipped, map_location="cpu")
    except CheckpointError:
        raise
    except PermissionError as error:
        raise files.damaged(path, str(error.strerror)) from None
    except Exception as error:  # a damaged pickle can raise anything
        if named := _FORBIDDEN.search(str(error)):
            raise CheckpointError(
                f"{path.name} holds a Python object, {named[1]:.80}, as `torch.save(model)` "
                f"writes. Opening that could run code. {_SAVE_AGAIN}"
            ) from None
        raise files.damaged(path, "it is cut short, or is not a PyTorch checkpoint") from None


def _check_archive(path: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        members = archive.infolist()
    if not any(each.filename.endswith("/data.pkl") for each in members):
        raise CheckpointError(f"{path.name} is a zip archive, not a checkpoint. Unpack it first.")
    if any(each.compress_type != zipfile.ZIP_STORED for each in members):
        raise CheckpointError(f"{path.name} has been compressed since it was saved. {_SAVE_AGAIN}")


def state_dict(saved: object, path: Path) -> dict[str, Tensor]:
    """`saved`, which was read from `path`, if it is named tensors that the file really holds."""
    if not (isinstance(saved, Mapping) and saved):
        raise CheckpointError(f"{path.name} holds no named weights. {_SAVE_AGAIN}")
    for name, value in saved.items():
        plain = isinstance(value, Tensor) and value.is_cpu and value.layout == torch.strided
        if not (isinstance(name, str) and plain):
            raise CheckpointError(
                f"{name!r:.80} in {path.name} is not a plain tensor. {_SAVE_AGAIN}"
            )
    # A stride of 0 repeats one number any number of times. A tied table is rightly there twice.
    claimed, size = (
        sum(each.numel() * each.itemsize for each in saved.values()),
        path.stat().st_size,
    )
    if claimed > 2 * size:
        raise files.damaged(path, f"it has {size:,} bytes, but claims {claimed:,} of weights")
    return {_WRAPPERS.sub("", name): value.detach() for name, value in saved.items()}


class _DataOnly(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> NoReturn:
        raise pickle.UnpicklingError(f"it would run {module}.{name}")


def read_plain_data(path: Path) -> object:
    """A pickle of dicts, lists, strings and numbers, such as nanoGPT's meta.pkl."""
    try:
        data = path.read_bytes()
        # Listing the instructions checks each length against the bytes that follow it.
        for instruction, argument, _ in pickletools.genops(data):
            if instruction.name.endswith(("PUT", "FRAME")) and int(argument or 0) > len(data):
                raise pickle.UnpicklingError("it claims more than it holds")
        return _DataOnly(io.BytesIO(data)).load()
    except Exception as error:  # a damaged pickle can raise anything
        raise CheckpointError(
            f"Cannot read {path.name}: {error!s:.120}. "
            "Use the meta.pkl that nanoGPT's prepare.py wrote, or the training text."
        ) from None
