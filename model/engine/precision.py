"""`--precision fast`: an engine whose model reads fewer bytes for each token."""

import copy
from dataclasses import replace
from importlib.util import find_spec

from gptwalk.model.assembly.language_model import LanguageModel
from gptwalk.model.base.errors import UserError
from gptwalk.model.engine.engine import Engine
from gptwalk.model.engine.slots import DEFAULT_BYTES
from gptwalk.model.recording.foreign import Foreign


def fast_engine(model: LanguageModel, cache_bytes: int = DEFAULT_BYTES) -> Engine:
    """In int8 on the CPU, and in half precision elsewhere. `model` is left as it is."""
    if isinstance(model.network, Foreign):
        raise UserError(
            "--precision fast is for GPT-2 and Llama models only. Leave the option out.",
            code="unsupported_model",
        )
    if model.device.type != "cpu":
        return Engine(halved(model), cache_bytes)
    if not (find_spec("onnxruntime") and find_spec("onnx")):
        raise UserError(
            "--precision fast needs ONNX Runtime, which is not installed. Leave the option out, "
            "or add it with: pip install onnx onnxruntime",
            param="precision",
        )
    from gptwalk.model.engine.int8 import Int8Engine  # only now is ONNX Runtime loaded

    return Int8Engine(model, cache_bytes)


def halved(model: LanguageModel) -> LanguageModel:
    return replace(model, network=copy.deepcopy(model.network).half())


def fast_bytes(model: LanguageModel) -> int:
    """About what `fast_engine`'s own copy of the weights takes."""
    return model.parameter_count * (1 if model.device.type == "cpu" else 2)
