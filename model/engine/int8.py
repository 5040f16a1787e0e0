"""Matrix products in 8-bit integers on the CPU, through ONNX Runtime's `MatMulNBits`.

Weights and inputs are rounded in blocks of neighbouring channels, each with a scale of its own.
So an outlier coarsens only its block, and no token's scale depends on another's.
"""

import math
import os
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache

import torch
from onnx import TensorProto, helper, numpy_helper
from threadpoolctl import ThreadpoolController
from torch import Tensor, nn
from torch.nn.functional import pad

from gptwalk.model.assembly.language_model import LanguageModel
from gptwalk.model.assembly.networks import swapped
from gptwalk.model.attention import fused_attention
from gptwalk.model.bigram import Bigram
from gptwalk.model.engine.drafting import Drafter
from gptwalk.model.engine.engine import Engine
from gptwalk.model.engine.linears import Product, with_products
from gptwalk.model.engine.scheduler import Running

# Unless this is set before it loads, the library reports its use to its makers.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import onnxruntime

_BLOCK_RANGE = (32, 256)  # channels that share a scale
_CALIBRATION_TOKENS = 128
_ROWS_AT_ONCE = 4096  # of a weight, while it is rounded
_TINY = 1e-12


class Int8Engine(Engine):
    """Keeps torch to one thread in each pass.

    ONNX Runtime has threads of its own, and both libraries' idle threads spin. With two sets of
    them, every operation would wait for a core.
    """

    _openmp = ThreadpoolController().select(user_api="openmp")

    def __init__(self, model: LanguageModel, cache_bytes: int) -> None:
        super().__init__(model, cache_bytes)
        self.model = quantised(model)
        self.drafter = self.drafter and Drafter(None)  # no model is cheaper than this one

    def advance(self, group: list[Running], pause: Callable[[], None] = lambda: None) -> None:
        usual = torch.get_num_threads()  # a thread's first call also resets its limit

        def with_all_threads() -> None:
            self._limit(usual)
            pause()
            self._limit(1)

        self._limit(1)
        try:
            super().advance(group, with_all_threads)
        finally:
            self._limit(usual)

    def _limit(self, threads: int) -> None:
        """For the calling thread only, unlike `torch.set_num_threads`."""
        for library in self._openmp.lib_controllers:
            library.set_num_threads(threads)


class Int8Linear(Product):
    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        super().__init__()
        self._run = _session(weight, bias).run

    def forward(self, x: Tensor) -> Tensor:
        return torch.from_numpy(self._run(["y"], {"x": x.numpy()})[0])


class Int8Unembed(Product):
    """GPT-2's last vector has a few huge, nearly constant channels, which drown the others.

    So the vector's mean is multiplied exactly, once, and only what is left of it is rounded. Each
    channel is rescaled until the vector and the weights share its range evenly.
    """

    def __init__(self, weight: Tensor, bias: Tensor | None, samples: Tensor) -> None:
        """`samples` are vectors such as it will be given, (N, C)."""
        super().__init__()
        centred = weight - weight.mean(0)  # moves all logits alike, which softmax ignores
        mean, spread = samples.mean(0), samples.std(0, correction=0)
        size = torch.linalg.vector_norm(centred, dim=0)
        scale = (spread.clamp(min=1e-3) / size.clamp(min=1e-3)).sqrt()
        constant = centred @ mean if bias is None else centred @ mean + bias
        self._shift, self._gain = -mean / scale, 1 / scale
        self._run = _session(centred.mul_(scale), constant).run

    def forward(self, h: Tensor) -> Tensor:
        x = torch.addcmul(self._shift, h, self._gain)
        return torch.from_numpy(self._run(["y"], {"x": x.numpy()})[0])


@torch.no_grad()
def quantised(model: LanguageModel) -> LanguageModel:
    """`model` for inference only. Its logits differ from float32's by a constant for each row."""
    network = model.listed
    if isinstance(network, Bigram):
        return model  # a bigram multiplies nothing
    unembed = Int8Unembed(network.unembed.weight, network.unembed.bias, _last_vectors(model))
    headless = with_products(swapped(network, {"unembed": nn.Identity()}), Int8Linear)
    return replace(model, network=swapped(headless, {"unembed": unembed}))


def _last_vectors(model: LanguageModel) -> Tensor:
    """What `unembed` is given for random tokens, which show each channel's range as text would."""
    count = min(_CALIBRATION_TOKENS, model.context)
    ids = torch.randint(model.tokenizer.size, (count,), generator=torch.Generator().manual_seed(0))
    headless = swapped(model.listed, {"unembed": nn.Identity()})
    vectors = headless.forward(*model.inputs(ids.tolist()), fused_attention)[0]
    return vectors[1:] if count > 1 else vectors  # the first position is unlike all others


def _session(weight: Tensor, bias: Tensor | None) -> onnxruntime.InferenceSession:
    """Computes y = x @ weight.T + bias."""
    outputs, inputs = weight.shape
    block = max(math.gcd(inputs, _BLOCK_RANGE[1]), _BLOCK_RANGE[0])
    levels, scales = zip(
        *(_rounded(rows, block) for rows in weight.split(_ROWS_AT_ONCE)), strict=True
    )
    constants = {
        "levels": torch.cat(levels),
        "scales": torch.cat(scales),
        "bias": weight.new_zeros(outputs) if bias is None else bias,
    }
    sizes = {"K": inputs, "N": outputs, "block_size": block}
    _share_threads()
    options = onnxruntime.SessionOptions()
    options.use_per_session_threads = False
    options.enable_cpu_mem_arena = False  # each product would keep its largest output for ever
    graph = _graph(sizes, constants)
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])


def _rounded(weight: Tensor, block: int) -> tuple[Tensor, Tensor]:
    """Bytes, (out, blocks, block), with 128 for zero, and each block's step, (out, blocks)."""
    blocks = pad(weight, (0, -weight.shape[1] % block)).contiguous().unflatten(1, (-1, block))
    scales = (blocks.abs().amax(2) / 127).clamp(min=_TINY)
    return (blocks / scales[..., None]).round_().add_(128).to(torch.uint8), scales


def _graph(sizes: Mapping[str, int], constants: Mapping[str, Tensor]) -> bytes:
    operands = ["x", "levels", "scales", "", "", "bias"]
    settings = {**sizes, "bits": 8, "accuracy_level": 4}  # level 4 rounds x to 8 bits too
    node = helper.make_node("MatMulNBits", operands, ["y"], domain="com.microsoft")
    node.attribute.extend(helper.make_attribute(*setting) for setting in settings.items())
    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in "xy")
    stored = [numpy_helper.from_array(value.numpy(), name) for name, value in constants.items()]
    graph = helper.make_graph([node], "linear", [x], [y], stored)
    versions = [helper.make_opsetid("", 21), helper.make_opsetid("com.microsoft", 1)]
    data: bytes = helper.make_model(
        graph, opset_imports=versions, ir_version=10
    ).SerializeToString()
    return data


@cache
def _share_threads() -> None:
    """One pool for all products, as large as torch's."""
    onnxruntime.set_global_thread_pool_sizes(torch.get_num_threads(), 1)
