"""A recorded tensor in the one arrangement that the page knows, whatever order its axes had."""

from typing import Literal

from torch import Tensor

# (T, columns), (H, T, D), or (H, T, T)
Layout = Literal["rows", "heads", "square"]


def fits(axes: tuple[int, ...], layout: Layout) -> bool:
    return len(axes) == (2 if layout == "square" else 1)


def arranged(tensor: Tensor, axes: tuple[int, ...], layout: Layout, heads: int = 0) -> Tensor:
    """`axes` run over the tokens. Heads that are shared are repeated, to make `heads`."""
    moved = _moved(tensor, axes, layout)
    if layout == "rows":
        return moved.reshape(len(moved), -1)
    moved = moved.reshape(-1, *moved.shape[-2:])
    if heads > len(moved) and heads % len(moved) == 0:
        return moved.repeat_interleave(heads // len(moved), 0)
    return moved


def restored(values: Tensor, like: Tensor, axes: tuple[int, ...], layout: Layout) -> Tensor:
    """The reverse of `arranged`."""
    tensor = like.clone()
    moved = _moved(tensor, axes, layout)
    moved.copy_(values.reshape(moved.shape))
    return tensor


def _moved(tensor: Tensor, axes: tuple[int, ...], layout: Layout) -> Tensor:
    if layout == "square":
        return tensor.movedim(axes, (-2, -1))
    if layout == "rows":
        return tensor.movedim(axes[0], 0)
    return (tensor[:, None] if tensor.ndim == 1 else tensor).movedim(axes[0], -2)
