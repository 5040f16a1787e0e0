"""How to choose among the tokens that a model finds likely."""

import secrets
from dataclasses import dataclass, field

import numpy as np

from gptwalk.model.base.errors import UserError

MAX_TEMPERATURE = 2.0
GREEDY_BELOW = 1e-5
MIN_SEED, MAX_SEED = -(2**63), 2**64 - 1


def fresh_seed() -> int:
    return secrets.randbits(48)


@dataclass(frozen=True)
class Settings:
    temperature: float = 1.0
    top_k: int = 0  # 0 keeps every token
    top_p: float = 1.0
    seed: int = field(default_factory=fresh_seed)
    choice: int = 0  # tells apart several completions of one seed

    def __post_init__(self) -> None:
        for name, low, high in (
            ("temperature", 0, MAX_TEMPERATURE),
            ("top_k", 0, 2**31),
            ("top_p", 0, 1),
            ("seed", MIN_SEED, MAX_SEED),
        ):
            if not low <= (value := getattr(self, name)) <= high:
                raise UserError(f"{name} must be from {low} to {high}, not {value}.", param=name)
        if self.temperature < GREEDY_BELOW:
            # Nothing can be divided by 0. Its limit, "always the best token", is top-k 1.
            object.__setattr__(self, "temperature", 1.0)
            object.__setattr__(self, "top_k", 1)

    def dice(self, turn: int) -> np.random.Generator:
        """The randomness for one turn. It needs no earlier turn, so any token can be replayed."""
        entropy = np.random.SeedSequence(self.seed - MIN_SEED, spawn_key=(self.choice, turn))
        return np.random.default_rng(entropy)
