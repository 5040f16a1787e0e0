"""Checkpoint files, read so that none can run code or claim more memory than it has bytes."""

import re
import warnings
import zipfile
from collections.abc import Mapping
from pathlib import Path

import torch
from torch import Tensor

from gptwalk.model.base.errors import CheckpointError
from gptwalk.model.formats import files, unpickling
from gptwalk.model.formats.layout import SUFFIXES

SAVE_AGAIN = "Save it again with `torch.save(model.state_dict(), FILE)`."
_WRAPPERS = re.compile(r"^(?:_orig_mod\.|module\.)+")  # of torch.compile and of data parallelism
_SHARED_SUFFIXES = (".bin", ".pkl")  # nanoGPT's train.bin and meta.pkl hold no weights
_OPENING = 2**22  # bytes, within which a pickle of weights names its first tensor


def is_checkpoint(path: Path) -> bool:
    suffix = path.suffix.lower()
    if path.name.startswith(".") or suffix not in SUFFIXES or not path.is_file():
        return False
    if suffix not in _SHARED_SUFFIXES:
        return True
    with files.reading(path), path.open("rb") as file:
        return b"_rebuild_tensor" in file.read(_OPENING)


def read_checkpoint(path: Path) -> object:
    """What `torch.save`, `pickle.dump` or safetensors wrote, with stand-ins for its objects."""
    if path.suffix.lower() == ".safetensors":
        return files.read_weights(path)
    with files.reading(path), path.open("rb") as file, warnings.catch_warnings(action="ignore"):
        if not (opening := file.read(4)):
            raise files.damaged(path, "the file is empty")
        file.seek(0)
        try:
            if opening != b"PK\x03\x04":
                return unpickling.load_bytes(file.read())
            _check_archive(zipfile.ZipFile(file), path)
            file.seek(0)
            return unpickling.load_archive(file)
        except CheckpointError:
            raise
        except Exception:  # a damaged pickle can raise anything
            raise files.damaged(path, "it is cut short, or is not a PyTorch checkpoint") from None


def _check_archive(archive: zipfile.ZipFile, path: Path) -> None:
    names = {name.rpartition("/")[2].lower() for name in archive.namelist()}
    if "data.pkl" not in names:
        raise CheckpointError(f"{path.name} is a zip archive, not a checkpoint. Unpack it first.")
    if "constants.pkl" in names:
        raise CheckpointError(f"{path.name} is a TorchScript program. {SAVE_AGAIN}")
    if any(each.compress_type != zipfile.ZIP_STORED for each in archive.infolist()):
        raise CheckpointError(f"{path.name} has been compressed since it was saved. {SAVE_AGAIN}")


def state_dict(saved: object, path: Path) -> dict[str, Tensor]:
    """`saved`, which was read from `path`, if it is named tensors that the file really holds."""
    if not (isinstance(saved, Mapping) and saved):
        raise CheckpointError(f"{path.name} holds no named weights. {SAVE_AGAIN}")
    for name, value in saved.items():
        plain = isinstance(value, Tensor) and value.is_cpu and value.layout == torch.strided
        if not (isinstance(name, str) and plain):
            raise CheckpointError(
                f"{name!r:.80} in {path.name} is not a plain tensor. {SAVE_AGAIN}"
            )
    # A stride of 0 repeats one number any number of times. Honest weights may be tied and widened.
    claimed = sum(each.numel() * each.itemsize for each in saved.values())
    if claimed > 4 * (size := path.stat().st_size):
        raise files.damaged(path, f"it has {size:,} bytes, but claims {claimed:,} of weights")
    return {_WRAPPERS.sub("", name): value.detach() for name, value in saved.items()}
