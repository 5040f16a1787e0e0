"""Each head is a module. The mask is filled in place, and the scale comes after it."""

import torch
from torch import nn

TEXT = "a small owl sat on a tall elm, and saw all. " * 30
numbers = {letter: n for n, letter in enumerate(sorted(set(TEXT)))}


class Eye(nn.Module):
    def __init__(self):
        super().__init__()
        self.c, self.b, self.a = (nn.Linear(18, 6, bias=False) for _ in range(3))
        self.register_buffer("allowed", torch.ones(12, 12).tril())

    def forward(self, rows):
        count = rows.size(1)
        offered = self.c(rows)
        match = torch.bmm(self.a(rows), self.b(rows).permute(0, 2, 1))
        match.masked_fill_(self.allowed[:count, :count] == 0, -1e9)
        return torch.softmax(match / 6**0.5, -1) @ offered


class Stage(nn.Module):
    def __init__(self):
        super().__init__()
        self.eyes = nn.ModuleList(Eye() for _ in range(3))
        self.join, self.calm, self.calmer = nn.Linear(18, 18), nn.LayerNorm(18), nn.LayerNorm(18)
        self.think = nn.Sequential(nn.Linear(18, 40), nn.ReLU(inplace=True), nn.Linear(40, 18))
        self.think.append(nn.Dropout(0.1))
        self.ponder = lambda rows: self.think(self.calmer(rows))

    def forward(self, rows):
        calm = self.calm(rows)
        rows = self.join(torch.cat([eye(calm) for eye in self.eyes], -1)) + rows
        return rows + self.ponder(rows)


class Owl(nn.Module):
    def __init__(self):
        super().__init__()
        self.table = nn.Embedding(len(numbers), 18)
        self.spots = nn.Parameter(torch.zeros(1, 12, 18))
        self.stages = nn.Sequential(Stage(), Stage())
        self.end = nn.Sequential(nn.LayerNorm(18), nn.Linear(18, len(numbers)))

    def forward(self, ids):
        rows = self.table(ids)
        rows += self.spots[:, : ids.size(1)]
        return self.end(self.stages(rows))


torch.manual_seed(0)
model = Owl()

if __name__ == "__main__":
    data = torch.tensor([numbers[letter] for letter in TEXT]).unfold(0, 13, 1)
    for rows in data.split(64):
        nn.CrossEntropyLoss()(model.forward(rows[:, :-1]).mT, rows[:, 1:]).backward()
        with torch.no_grad():
            for weight in model.parameters():
                weight -= 0.1 * weight.grad
                weight.grad = None
    torch.save(model.eval()(data[:1, :9])[0].detach(), "logits.pt")
