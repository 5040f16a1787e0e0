"""Many heads' attention at a glance."""

from torch import Tensor
from torch.nn.functional import max_pool2d

from gptwalk.model.tracing.forward_pass import ForwardPass
from gptwalk.model.tracing.windows import stride_to_fit


def thumbnails(forward: ForwardPass, layer: int, size: int, skip_first: bool) -> Tensor:
    """One layer's heads, (H, ≤ size, ≤ size), each cell the largest weight that it covers."""

    def compute() -> dict[bool, Tensor]:
        weights = forward.value(forward.program.at("attention weights", layer))
        stride = stride_to_fit(weights.shape, (size, size))
        whole = max_pool2d(weights, stride, ceil_mode=True)
        edge = weights[:, :, : stride[1]].clone()
        edge[:, :, 0] = 0
        rest = whole.clone()
        rest[:, :, :1] = max_pool2d(edge, stride, ceil_mode=True)
        return {False: whole, True: rest}

    return forward.remember(("thumbnails", layer, size), compute)[skip_first]


def mean_attention(forward: ForwardPass) -> Tensor:
    """(T, T), over every head of every layer."""

    def compute() -> dict[str, Tensor]:
        layers = forward.program.layers
        total = forward.value(forward.program.at("attention weights", 0)).mean(0)
        for layer in range(1, layers):
            total = total + forward.value(forward.program.at("attention weights", layer)).mean(0)
        return {"mean": total / layers}

    return forward.remember("mean attention", compute)["mean"]
