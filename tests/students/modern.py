"""Two files, a data loader, no tokenizer, and logits for the last token unless it has targets."""

import torch
from modern_parts import Layer
from torch import nn
from torch.nn import functional as F


class Counter(nn.Module):
    def __init__(self):
        super().__init__()
        self.table, self.head = nn.Embedding(30, 32), nn.Linear(32, 30, bias=False)
        self.layers = nn.Sequential(Layer(), Layer(), Layer())

    def forward(self, ids, targets=None):
        x = F.rms_norm(self.layers(self.table(ids)), (32,))
        if targets is None:
            return self.head(x[:, [-1]]), None
        logits = self.head(x).view(-1, 30)
        return logits, F.cross_entropy(logits, targets.reshape(-1))


torch.manual_seed(0)
model = Counter()

if __name__ == "__main__":
    data = (torch.arange(200) * 7 % 30).unfold(0, 21, 1)
    optimiser = torch.optim.Adam(model.parameters())
    for rows in torch.utils.data.DataLoader(data, 20):
        optimiser.zero_grad()
        model(rows[:, :-1], targets=rows[:, 1:])[1].backward()
        optimiser.step()
    torch.save(model(data[:1, :9], data[:1, :9])[0].detach(), "logits.pt")
