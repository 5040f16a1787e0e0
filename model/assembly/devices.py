"""Choosing where a model runs."""

from functools import cache

import torch

from gptwalk.model.attention import attention, fused_attention
from gptwalk.model.base.errors import UserError
from gptwalk.model.gpt import GPT
from gptwalk.model.parts.config import GPTConfig


@cache
def pick_device(name: str) -> torch.device:
    """`name` is auto, cpu, cuda or mps."""
    if name == "auto":
        # A GPU can return wrong logits without any error. Apple's also crashes under threads.
        trusted = torch.cuda.is_available() and agrees_with_cpu(torch.device("cuda"))
        return torch.device("cuda" if trusted else "cpu")
    if name != "cpu" and not getattr(torch, name).is_available():
        raise UserError(
            f"This machine's torch finds no {name} device. Use --device cpu.", param="device"
        )
    return torch.device(name)


@torch.no_grad()
def agrees_with_cpu(device: torch.device) -> bool:
    """Whether a small random GPT gives the CPU's logits on `device`."""
    sizes = {"layers": 2, "heads": 4, "width": 64, "head_size": 16, "mlp_width": 256}
    with torch.random.fork_rng(devices=[]):  # the caller's random numbers stay as they were
        network = GPT(GPTConfig.model_validate({"vocab_size": 512, "context": 48, **sizes})).eval()
    positions = torch.arange(48)[None]
    expected = network(positions * 7, positions, attention)
    try:
        network, positions = network.to(device), positions.to(device)
        return all(
            torch.allclose(network(positions * 7, positions, attend).cpu(), expected, atol=1e-3)
            for attend in (attention, fused_attention)
        )
    except RuntimeError:
        return False
