"""Muon: momentum, then an update of equal strength in every direction of a matrix.

A gradient is dominated by a few directions. Levelling them lets the others learn too.
torch's own Muon takes the matrices one at a time and always in bfloat16. This one stacks those
of one shape, and can work in float32.
"""

from collections.abc import Sequence

import torch
from torch import Tensor

# The published coefficients of a quintic that drives every singular value to about 1.
_A, _B, _C = 3.4445, -4.775, 2.0315
_ROUNDS = 5


def orthogonalise(matrices: Tensor) -> Tensor:
    """(N, rows, columns), with each matrix's singular values brought near 1 by Newton-Schulz."""
    if matrices.shape[1] > matrices.shape[2]:
        return orthogonalise(matrices.mT).mT
    x: Tensor = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-7)
    for _ in range(_ROUNDS):
        gram = x @ x.mT
        x = x.baddbmm(gram.baddbmm(gram, gram, beta=_B, alpha=_C), x, beta=_A)
    return x


class Muon(torch.optim.Optimizer):
    def __init__(
        self,
        matrices: Sequence[Tensor],
        lr: float,
        momentum: float,
        weight_decay: float,
        dtype: torch.dtype,
    ) -> None:
        shapes = dict.fromkeys(matrix.shape for matrix in matrices)
        groups = [{"params": [m for m in matrices if m.shape == shape]} for shape in shapes]
        super().__init__(groups, {"lr": lr, "momentum": momentum, "weight_decay": weight_decay})
        self._dtype = dtype

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            matrices, rate, momentum = group["params"], group["lr"], group["momentum"]
            gradients = torch.stack([matrix.grad for matrix in matrices])
            state = self.state[matrices[0]]
            if not state:
                state["velocity"] = torch.zeros_like(gradients)
            state["velocity"].lerp_(gradients, 1 - momentum)
            ahead = gradients.lerp_(state["velocity"], momentum)  # Nesterov's look-ahead
            updates = orthogonalise(ahead.to(self._dtype))
            rows, columns = matrices[0].shape
            stride = rate * max(1, rows / columns) ** 0.5  # a tall update is spread thinner
            for matrix, update in zip(matrices, updates, strict=True):
                matrix.mul_(1 - rate * group["weight_decay"]).sub_(update, alpha=stride)
