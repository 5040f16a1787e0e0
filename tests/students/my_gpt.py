"""A sound GPT in one file. Tests plant mistakes in it, one at a time."""

import sys

import torch
from torch import nn
from torch.nn import functional as F

TEXT = "the crown is heavy, and the night is long. who will wear it now? " * 40
CONTEXT, WIDTH, HEADS = 16, 24, 4
letters = sorted(set(TEXT))


def encode(text):
    return [letters.index(letter) for letter in text]


def decode(ids):
    return "".join(letters[n] for n in ids)


class Attention(nn.Module):
    def __init__(self, C):
        super().__init__()
        self.qkv = nn.Linear(C, 3 * C)
        self.out = nn.Linear(C, C)
        self.register_buffer("future", torch.ones(CONTEXT, CONTEXT).triu(1).bool())

    def forward(self, x):
        B, T, C = x.shape
        D = C // HEADS
        q, k, v = self.qkv(x).split(C, dim=2)
        q = q.view(B, T, HEADS, D).transpose(1, 2)
        k = k.view(B, T, HEADS, D).transpose(1, 2)
        v = v.view(B, T, HEADS, D).transpose(1, 2)
        att = q @ k.mT / D**0.5
        att = att.masked_fill(self.future[:T, :T], -torch.inf)
        att = att.softmax(dim=-1)
        att = F.dropout(att, 0.1, self.training)
        y = (att @ v).transpose(1, 2)
        return self.out(y.reshape(B, T, C))


class Block(nn.Module):
    def __init__(self, C):
        super().__init__()
        self.first = nn.LayerNorm(C)
        self.attn = Attention(C)
        self.second = nn.LayerNorm(C)
        self.mlp = nn.Sequential(nn.Linear(C, 4 * C), nn.GELU(), nn.Linear(4 * C, C))

    def forward(self, x):
        x = x + self.attn(self.first(x))
        return x + self.mlp(self.second(x))


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.what = nn.Embedding(len(letters), WIDTH)
        self.where = nn.Embedding(CONTEXT, WIDTH)
        self.blocks = nn.ModuleList([Block(WIDTH) for _ in range(2)])
        self.last = nn.LayerNorm(WIDTH)
        self.guess = nn.Linear(WIDTH, len(letters))

    def forward(self, ids, targets=None):
        x = self.what(ids) + self.where(torch.arange(ids.shape[1], device=ids.device))
        for block in self.blocks:
            x = block(x)
        logits = self.guess(self.last(x))
        if targets is None:
            return logits, None
        return logits, F.cross_entropy(logits.flatten(0, 1), targets.flatten())


torch.manual_seed(0)
model = Net()

if __name__ == "__main__":
    data = torch.tensor(encode(TEXT))
    optimiser = torch.optim.AdamW(model.parameters(), 3e-3)
    with open("log.txt", "w") as log:
        for _ in range(int(sys.argv[1]) if sys.argv[1:] else 60):
            starts = torch.randint(len(data) - CONTEXT - 1, (8, 1)) + torch.arange(CONTEXT)
            _, loss = model(data[starts], data[starts + 1])
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            print(loss.item(), file=log, flush=True)
    torch.save(model.eval()(data[None, :9])[0][0].detach(), "logits.pt")
