"""A GPT as people write their own, in any of its usual variants, trained for a moment.

It shares no code with gptwalk, so what it computes is the right answer for its checkpoint.
"""

from dataclasses import dataclass
from functools import cache
from pydoc_data.topics import topics

import torch
from torch import nn
from torch.nn import functional

from gptwalk.model.text.characters import CharacterTokenizer

_PLAIN = set("abcdefghijklmnopqrstuvwxyz ,.\n")
_WORDS = " ".join(topics["execmodel"].lower().split() + topics["exceptions"].lower().split())
ENGLISH = "".join(filter(_PLAIN.__contains__, _WORDS)).replace(". ", ".\n")
ALPHABET = "".join(sorted(set(ENGLISH)))
CONTEXT, WIDTH = 24, 32
_ACTIVATIONS = {"relu": nn.ReLU, "gelu": nn.GELU, "silu": nn.SiLU, "mish": nn.Mish}


@dataclass(frozen=True)
class Choices:
    norm: str = "before"
    activation: str = "relu"
    scale: str = "head"
    heads: int = 4
    order: str = "qkv"  # in which the three matrices, called a, b and c, are made
    layout: str = "heads"  # a module for each head; or "three" matrices; or one, "fused"
    rows: int = len(ALPHABET)


class Head(nn.Module):
    def __init__(self, size):
        super().__init__()
        self.a, self.b, self.c = (nn.Linear(WIDTH, size, bias=False) for _ in range(3))

    def forward(self, x):
        return self.a(x), self.b(x), self.c(x)


class Layer(nn.Module):
    def __init__(self, choices):
        super().__init__()
        self.choices, heads = choices, choices.heads
        if choices.layout == "fused":
            self.abc = nn.Linear(WIDTH, 3 * WIDTH)
        else:
            count = heads if choices.layout == "heads" else 1
            self.eyes = nn.ModuleList(Head(WIDTH // count) for _ in range(count))
        self.blend = nn.Linear(WIDTH, WIDTH)
        bend = _ACTIVATIONS[choices.activation]()
        self.think = nn.Sequential(
            nn.Linear(WIDTH, 3 * WIDTH + 8), bend, nn.Linear(3 * WIDTH + 8, WIDTH)
        )
        self.calm1, self.calm2 = nn.LayerNorm(WIDTH), nn.LayerNorm(WIDTH)

    def look(self, x):
        choices = self.choices
        if choices.layout == "fused":
            made = self.abc(x).chunk(3, -1)
        else:
            made = [
                torch.cat(each, -1) for each in zip(*(eye(x) for eye in self.eyes), strict=True)
            ]
        q, k, v = (
            made[choices.order.index(role)].unflatten(-1, (choices.heads, -1)).transpose(1, 2)
            for role in "qkv"
        )
        size = {"head": q.shape[-1], "width": WIDTH, "none": 1}[choices.scale]
        mixed = functional.scaled_dot_product_attention(q, k, v, is_causal=True, scale=size**-0.5)
        return self.blend(mixed.transpose(1, 2).flatten(2))

    def forward(self, x):
        if self.choices.norm == "after":
            x = self.calm1(x + self.look(x))
            return self.calm2(x + self.think(x))
        x = x + self.look(self.calm1(x))
        return x + self.think(self.calm2(x))


class Follower(nn.Module):
    def __init__(self, choices):
        super().__init__()
        self.letters, self.spots = nn.Embedding(choices.rows, WIDTH), nn.Embedding(CONTEXT, WIDTH)
        self.stack = nn.Sequential(Layer(choices), Layer(choices))
        self.calm = nn.LayerNorm(WIDTH)
        self.guess = nn.Linear(WIDTH, choices.rows)

    def forward(self, ids):
        x = self.letters(ids) + self.spots.weight[: ids.shape[1]]
        return self.guess(self.calm(self.stack(x)))


def train(model, ids, steps, logits=lambda model, x: model(x)):
    windows = torch.tensor(ids[: len(ids) * 9 // 10]).unfold(0, CONTEXT + 1, 1)
    optimiser = torch.optim.Adam(model.parameters(), 0.01)
    for _ in range(steps):
        batch = windows[torch.randint(len(windows), (16,))]
        optimiser.zero_grad()
        functional.cross_entropy(logits(model, batch[:, :-1]).mT, batch[:, 1:]).backward()
        optimiser.step()
    return model.eval().requires_grad_(False)


@cache
def trained(steps=250, seed=0, **choices):
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        ids = CharacterTokenizer(ALPHABET).encode(ENGLISH)
        return train(Follower(Choices(**choices)), ids, steps)
