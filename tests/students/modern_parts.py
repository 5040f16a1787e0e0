"""The layers of modern.py: torch's fused attention, shared keys, turning, and a gated MLP."""

import torch
from torch import nn
from torch.nn import functional as F


def turn(x):
    speeds = 100 ** -(torch.arange(4, device=x.device) / 4)
    angles = torch.arange(x.shape[2], device=x.device)[:, None] * speeds
    a, b = x.chunk(2, -1)
    return torch.cat([a * angles.cos() - b * angles.sin(), a * angles.sin() + b * angles.cos()], -1)


class Layer(nn.Module):
    def __init__(self):
        super().__init__()
        self.q, self.k, self.v = (nn.Linear(32, n, bias=False) for n in (32, 16, 16))
        self.o, self.down = nn.Linear(32, 32, bias=False), nn.Linear(50, 32, bias=False)
        self.gate, self.up = nn.Linear(32, 50, bias=False), nn.Linear(32, 50, bias=False)
        nn.init.zeros_(self.down.weight)

    def forward(self, x):
        h = F.rms_norm(x, (32,))
        q, k, v = (f(h).unflatten(-1, (-1, 8)).transpose(1, 2) for f in (self.q, self.k, self.v))
        y = F.scaled_dot_product_attention(turn(q), turn(k), v, is_causal=True, enable_gqa=True)
        x = x + self.o(y.transpose(1, 2).flatten(2))
        h = F.rms_norm(x, (32,))
        return x + self.down(self.up(h) * F.silu(self.gate(h)))
