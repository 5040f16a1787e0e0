"""Drawing one token from its probabilities.

One uniform number against the running total is easy to picture, but among 50,000 tiny
probabilities rounding noise moves the boundaries, and a seed stops repeating. So that number
only chooses among the leaders and one bucket for all the rest. Inside the bucket the Gumbel-max
trick draws, which noise barely affects.
"""

import numpy as np
from torch import Tensor

LEADERS = 16


def leaders(probs: Tensor) -> Tensor:
    """The ids that get a stretch of the line from 0 to 1, in their order along it."""
    return probs.topk(min(LEADERS, len(probs))).indices


def draw(probs: Tensor, dice: np.random.Generator) -> int:
    number = dice.random()
    ids, shares = leaders(probs).numpy(), probs.numpy()
    place = int(shares[ids].cumsum().searchsorted(number, side="right"))
    if place < len(ids):
        return int(ids[place])
    # Dividing by exponential noise is adding Gumbel noise to the logarithm.
    race = shares / dice.standard_exponential(len(shares))
    race[ids] = 0
    return int(race.argmax() if race.any() else ids[0])  # the total can round to just under 1
