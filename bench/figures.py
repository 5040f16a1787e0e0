"""Timing, and printing each figure beside its target."""

import os
import platform
import sys
import time
from collections.abc import Callable

import torch

_missed: list[str] = []


def machine() -> str:
    return (
        f"{platform.machine()}, {torch.get_num_threads()} threads on {os.cpu_count()} cores, "
        f"torch {torch.__version__}"
    )


def seconds(action: Callable[[], object]) -> float:
    began = time.perf_counter()
    action()
    return time.perf_counter() - began


def report(what: str, figure: float, unit: str, most: float | None = None) -> None:
    target = "" if most is None else f"target at most {most:.4g}"
    print(f"{what:<62}{figure:8.1f} {unit:<4}{target}", flush=True)
    if most is not None and figure > most:
        miss(what)


def miss(what: str) -> None:
    _missed.append(what)


def finish() -> None:
    """Exit with 1 if a target was missed."""
    sys.exit(f"Missed: {'; '.join(_missed)}" if _missed else 0)
