"""A script's model with its code, packed to cross from the script's process to the server's."""

import io
import marshal
import socket
import sys
import threading
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from types import CodeType, GeneratorType, SimpleNamespace
from typing import IO, Any, Self

import cloudpickle
import torch
from pydantic import JsonValue
from torch import nn
from torch.nn.modules.batchnorm import _NormBase

from gptwalk.model.assembly.language_model import LanguageModel
from gptwalk.model.base.errors import UserError
from gptwalk.model.recording.calling import Calling
from gptwalk.model.recording.foreign import Foreign
from gptwalk.model.text.borrowed import Codec, borrowed

_EXAMPLE = 12  # tokens
# A model's methods may mention these, which mean nothing in another process.
_LEFT_BEHIND = (
    io.IOBase,
    socket.socket,
    threading.Thread,
    type(threading.Lock()),
    type(threading.RLock()),
    GeneratorType,
)


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: object) -> Any:
        if isinstance(value, CodeType):  # cloudpickle would drop its file's name
            return marshal.loads, (marshal.dumps(value),)
        if isinstance(value, _LEFT_BEHIND) and value not in (sys.stdout, sys.stderr):
            return type(None), ()
        return super().reducer_override(value)


@dataclass(frozen=True, eq=False)
class Parcel:
    module: nn.Module
    seen: Calling | None
    codec: Codec | None
    texts: Mapping[str, str]
    script: Path

    def write(self, file: IO[bytes]) -> None:
        """The user's own modules go by value, so that the server imports nothing of theirs."""
        for module in [*sys.modules.values()]:
            if getattr(module, "__dict__", {}).get("__file__") in self.texts:
                cloudpickle.register_pickle_by_value(module)
        torch.save(self, file, SimpleNamespace(__name__="cloudpickle", Pickler=_Pickler), 5)

    @classmethod
    def opened(cls, data: bytes) -> Self:
        # Otherwise it would rewrite the classes of the last parcel, which may still be running.
        cloudpickle.cloudpickle._DYNAMIC_CLASS_TRACKER_BY_ID.clear()
        with torch.inference_mode(False):
            parcel: Self = torch.load(io.BytesIO(data), weights_only=False)
        return parcel

    def take_weights(self, trained: nn.Module) -> bool:
        """Those with the same names, unless one of them has changed its shape."""
        own, theirs = dict(_learned(self.module)), dict(_learned(trained))
        shared = own.keys() & theirs.keys()
        if not shared or any(own[name].shape != theirs[name].shape for name in shared):
            return False
        for name in shared:
            own[name].detach().copy_(theirs[name].detach())
        return True

    def language_model(self, card: dict[str, JsonValue]) -> LanguageModel:
        network = Foreign(self.module, self.seen, self.texts, self.script.parent)
        tokenizer = borrowed(self.codec, network.config.vocab_size)
        if self.seen and self.seen.ids.numel() > 1:
            is_turned = network.runner.calling.arrangement == "sequence first"
            ids = (self.seen.ids.T if is_turned else self.seen.rows)[0, :_EXAMPLE].tolist()
            with suppress(UserError, IndexError):
                card = card | {"example": tokenizer.decode(ids[: network.config.context])}
        return LanguageModel(network, tokenizer, card)


def _learned(module: nn.Module) -> Iterator[tuple[str, torch.Tensor]]:
    """Other buffers, such as a mask, are made by the code, and so must follow the code."""
    yield from module.named_parameters()
    for name, each in module.named_modules():
        yield from each.named_buffers(name) if isinstance(each, _NormBase) else ()
