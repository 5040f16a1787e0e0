"""Torch's own layers, with the sequence first and a mask that the caller passes."""

import torch
from torch import nn


class Stock(nn.Module):
    def __init__(self):
        super().__init__()
        self.tokens, self.places = nn.Embedding(25, 16), nn.Embedding(14, 16)
        layer = nn.TransformerEncoderLayer(16, 2, 28)
        self.body = nn.TransformerEncoder(layer, 2, enable_nested_tensor=False)
        self.head = nn.Linear(16, 25)

    def forward(self, ids, mask=None):
        x = self.tokens(ids) + self.places.weight[: len(ids), None]
        return self.head(self.body(x, mask))


torch.manual_seed(0)
model = Stock()

if __name__ == "__main__":
    data = (torch.arange(90) * 3 % 25).unfold(0, 15, 1).T
    mask = nn.Transformer.generate_square_subsequent_mask(14)
    optimiser = torch.optim.Adam(model.parameters())
    for columns in data.split(6, 1):
        optimiser.zero_grad()
        logits = model(columns[:-1], mask)
        nn.functional.cross_entropy(logits.flatten(0, 1), columns[1:].flatten()).backward()
        optimiser.step()
    torch.save(model.eval()(data[:9, :1], mask[:9, :9])[:, 0].detach(), "logits.pt")
