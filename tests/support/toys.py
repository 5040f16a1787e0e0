"""Small random models."""

import torch

from gptwalk.model.config import GPTConfig
from gptwalk.model.language_model import LanguageModel
from gptwalk.model.networks import build
from gptwalk.model.text.characters import CharacterTokenizer

LETTERS = "\n abcdefghijklmnopqrstuvwxyzé🙂"


def toy_model(device="cpu", seed=0, **overrides):
    """Every weight is random, gains and biases too, so that no term can go missing unseen."""
    sizes = {"context": 32, "layers": 3, "heads": 4, "width": 24, "head_size": 6, "mlp_width": 40}
    network = build(GPTConfig(**{"vocab_size": len(LETTERS), **sizes, **overrides}))
    generator = torch.Generator().manual_seed(seed)
    for parameter in network.requires_grad_(False).parameters():
        parameter.normal_(0, 0.4, generator=generator)
    return LanguageModel(network.eval().to(device), CharacterTokenizer(LETTERS))
