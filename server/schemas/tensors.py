"""Tensors on the wire: safetensors, a bounded window at a time."""

import safetensors.torch
import torch
from torch import Tensor

from gptwalk.model.base.errors import UserError


def check_size(rows: int, cols: int, limit: int) -> None:
    if rows * cols > limit:
        raise UserError(
            f"{rows:,} × {cols:,} values are more than the limit of {limit:,}. "
            "Ask for a smaller window, with `rows` and `cols`.",
            code="window_too_large",
            param="rows",
        )


class TensorReply:
    media_type = "application/octet-stream"

    def __init__(self, values: Tensor, **integers: Tensor | tuple[int, ...]) -> None:
        self._tensors = {key: torch.as_tensor(n, dtype=torch.int32) for key, n in integers.items()}
        self._tensors["values"] = values.cpu().contiguous()

    def body(self) -> bytes:
        return safetensors.torch.save(self._tensors)
