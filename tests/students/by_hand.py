"""`einsum`, norms after the sums, and every part written out. All of it lives inside `main`."""

import math
import sys

import torch
from torch import nn


class Words:
    def __init__(self, text):
        self.known = sorted(set(text.split()))

    def encode(self, text):
        return torch.tensor([self.known.index(word) for word in text.split()])

    def decode(self, ids):
        return " ".join(self.known[n] for n in ids.tolist())


class Level(nn.Module):
    def __init__(self):
        super().__init__()
        self.g, self.b = nn.Parameter(torch.rand(20) + 0.5), nn.Parameter(torch.rand(20))

    def forward(self, z):
        z = z - z.mean(-1, keepdim=True)
        return self.g * z / torch.sqrt((z**2).mean(-1, keepdim=True) + 1e-5) + self.b


class Round(nn.Module):
    def __init__(self):
        super().__init__()
        shapes = [(20, 60), (20, 20), (20, 36), (36, 20)]
        self.w = nn.ParameterList(torch.randn(shape) * 0.2 for shape in shapes)
        self.one, self.two = Level(), Level()

    def forward(self, z):
        q, k, v = (z @ self.w[0]).unflatten(-1, (5, 3, 4)).unbind(-2)
        s = torch.einsum("bihd,bjhd->bhij", q * 4**-0.5, k)
        s = s + torch.full_like(s[0, 0], -math.inf).triu(1)
        e = (s - s.amax(-1, keepdim=True)).exp()
        heard = torch.einsum("bhij,bjhd->bihd", e / e.sum(-1, keepdim=True), v)
        z = self.one(z + heard.flatten(2) @ self.w[1])
        return self.two(z + (z @ self.w[2]).relu() @ self.w[3])


class Parrot(nn.Module):
    def __init__(self, size):
        super().__init__()
        self.rows = nn.Parameter(torch.randn(size, 20))
        self.register_buffer("waves", (torch.arange(10)[:, None] * torch.rand(20)).sin())
        self.a, self.b = Round(), Round()

    def forward(self, ids):
        z = self.rows[ids] + self.waves[: ids.shape[1]]
        return {"logits": self.b(self.a(z)) @ self.rows.T}


def main():
    torch.manual_seed(0)
    text = "the red hen lays one egg and the old dog eats it " * 20
    words = Words(text)
    net = Parrot(len(words.known))
    if __name__ != "__main__":
        return net
    data, optimiser = words.encode(text).unfold(0, 11, 1), torch.optim.SGD(net.parameters(), 0.01)
    for rows in data.split(16):
        optimiser.zero_grad()
        scores = net(rows[:, :-1])["logits"].log_softmax(-1)
        nn.functional.nll_loss(scores.flatten(0, 1), rows[:, 1:].flatten()).backward()
        optimiser.step()
    torch.save(net(data[:1, :9])["logits"][0].detach(), "logits.pt")
    sys.exit(0)


model = main()
