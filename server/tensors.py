"""Tensors on the wire: safetensors, a bounded window at a time."""

from typing import Any

import safetensors.torch
import torch
from fastapi import Response
from torch import Tensor

from gptwalk.model.errors import UserError

MEDIA_TYPE = "application/octet-stream"
TENSOR_ROUTE: dict[str, Any] = {
    "response_class": Response,
    "responses": {200: {"description": "safetensors", "content": {MEDIA_TYPE: {}}}},
}


def check_size(rows: int, cols: int, limit: int) -> None:
    if rows * cols > limit:
        raise UserError(
            f"{rows:,} × {cols:,} values are more than the limit of {limit:,}. "
            "Ask for a smaller window, with `rows` and `cols`.",
            code="window_too_large",
            param="rows",
        )


def tensor_response(values: Tensor, **integers: Tensor | tuple[int, ...]) -> Response:
    tensors = {name: torch.as_tensor(each, dtype=torch.int32) for name, each in integers.items()}
    tensors["values"] = values.cpu().contiguous()
    return Response(safetensors.torch.save(tensors), media_type=MEDIA_TYPE)
