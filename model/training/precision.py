"""Which number format the matrix products use. Weights and their updates stay float32."""

import torch


def pick_precision(name: str, device: torch.device) -> torch.dtype:
    if name != "auto":
        dtype: torch.dtype = getattr(torch, name)
        return dtype
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
        return torch.bfloat16 if native else torch.float16
    # A CPU without bfloat16 instructions imitates them, many times more slowly than float32.
    native = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if native else torch.float32


def loss_scaler(dtype: torch.dtype, device: torch.device) -> torch.amp.GradScaler:
    """Small gradients vanish in float16 unless they are magnified on the way back."""
    return torch.amp.GradScaler(device.type, enabled=dtype == torch.float16)
