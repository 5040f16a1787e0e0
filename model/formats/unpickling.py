"""Unpickling that runs nothing which a file names.

A pickle is a list of calls. Only the calls that rebuild tensors and dicts are real here. Every
other name, a user's own class included, gets a `StandIn`, which keeps the state that it is given.
"""

import io
import pickle
import pickletools
from collections import OrderedDict
from collections.abc import Callable
from types import SimpleNamespace
from typing import IO, Any, Self

import torch
from torch import Tensor

_OLD_FORMAT = pickle.dumps(torch.serialization.MAGIC_NUMBER, protocol=2)[2:-1]


class StandIn(dict[Any, Any]):
    """An object's attributes by name. Its class has the original's `__name__`."""

    __hash__ = object.__hash__  # type: ignore[assignment]

    def __new__(cls, *_: object, **__: object) -> Self:
        return super().__new__(cls)

    def __init__(self, *_: object) -> None:
        pass

    def __setstate__(self, state: object) -> None:
        for part in state if isinstance(state, tuple) else [state]:  # a pair, for `__slots__`
            if isinstance(part, dict):
                self.update(part)

    def extend(self, _: object) -> None:
        """Pickle calls this on a subclass of list."""


def load_archive(file: IO[bytes]) -> object:
    """What `torch.save` wrote. The caller must refuse TorchScript, which torch would compile."""
    inert = SimpleNamespace(__name__=__name__, Unpickler=_Unpickler, load=_load_pickle)
    return torch.load(file, "cpu", inert, weights_only=False)


def load_bytes(data: bytes) -> object:
    """A plain pickle, or what `torch.save` wrote before it wrote zip archives."""
    is_torchs = data.startswith(b"\x80") and _OLD_FORMAT in data[:32]
    return (load_archive if is_torchs else _load_pickle)(io.BytesIO(data))


def _load_pickle(file: IO[bytes], **options: Any) -> object:
    return _Unpickler(file, **options).load()


def _first(tensor: Tensor, *_: object) -> Tensor:
    return tensor


_REAL: dict[str, Callable[..., object]] = {
    "collections.OrderedDict": OrderedDict,
    "collections.defaultdict": lambda *_: {},
    "torch._utils._rebuild_tensor": torch._utils._rebuild_tensor,
    "torch._utils._rebuild_tensor_v2": torch._utils._rebuild_tensor_v2,
    "torch._utils._rebuild_parameter": _first,
    "torch._utils._rebuild_parameter_with_state": _first,
    "torch._tensor._rebuild_from_type_v2": lambda rebuild, _, given, __: rebuild(*given),
    "torch.storage._load_from_bytes": load_bytes,  # a storage inside a plain pickle
}


class _Unpickler(pickle.Unpickler):
    def __init__(self, file: IO[bytes], **options: Any) -> None:
        start, size = file.tell(), file.seek(0, io.SEEK_END)
        file.seek(start)
        # Listing the instructions checks each length against the bytes that follow it.
        for instruction, argument, _ in pickletools.genops(file):
            if instruction.name.endswith(("PUT", "FRAME")) and int(argument or 0) > size:
                raise pickle.UnpicklingError("it claims more than it holds")
        file.seek(start)
        super().__init__(file, **options)

    def find_class(self, module: str, name: str) -> Callable[..., object]:
        if real := _REAL.get(f"{module}.{name}"):
            return lambda *given: real(*given)  # wrapped, since a pickle can set attributes
        return type(name, (StandIn,), {})
