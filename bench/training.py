"""The default recipe against nanoGPT's CPU recipe, and the bundled model against its GPU one.

    python -m bench.training [tinyshakespeare.txt]

Takes about two minutes on two cores. Exits with 1 if a target is missed.
"""

import sys
import time
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from bench.figures import machine
from gptwalk.model.loading import load
from gptwalk.model.training.corpus import Corpus, encode
from gptwalk.model.training.loop import Trainer
from gptwalk.model.training.loss import text_loss
from gptwalk.model.training.presets import DEFAULT_PRESET, PRESETS
from gptwalk.model.training.recipe import Recipe
from gptwalk.model.training.sources import tiny_shakespeare
from gptwalk.model.training.texts import from_files

PEER = "nanogpt-cpu"
SEEDS = (0, 1, 2)
# What nanoGPT publishes for its two recipes.
CPU_LOSS, GPU_LOSS, GPU_PARAMETERS = 1.88, 1.4697, 10_700_000
MOST_TIME, MOST_LOSS, MOST_PARAMETERS = 1 / 6, 1.43, 1 / 3


@dataclass(frozen=True)
class Result:
    seconds: float
    loss: float
    hardware: str


def train(corpus: Corpus, recipe: Recipe) -> Result:
    """The time covers building the network, every step and the recipe's own checks."""
    began = time.perf_counter()
    trainer = Trainer(corpus, recipe, "cpu")
    for _ in trainer.run():
        pass
    seconds = time.perf_counter() - began
    return Result(seconds, text_loss(trainer.model, corpus.validation), trainer.hardware)


def show(name: str, result: Result, peer: Result) -> None:
    print(
        f"{name:<24}{result.hardware:<18}{result.seconds:6.1f} s  loss {result.loss:.4f}  "
        f"{peer.seconds / result.seconds:4.1f}× as fast"
    )


def race(corpus: Corpus) -> bool:
    default = PRESETS[DEFAULT_PRESET]
    for recipe in (PRESETS[PEER], default):  # torch's one-off start-up belongs to neither
        train(corpus, recipe.changed(steps=3, checks=1))
    peer = train(corpus, PRESETS[PEER])
    show(PEER, peer, peer)
    results = []
    for seed in SEEDS:
        results.append(train(corpus, default.changed(seed=seed)))
        show(f"default, seed {seed}", results[-1], peer)
    show("default, peer's format", train(corpus, default.changed(precision="float32")), peer)
    share = median(result.seconds for result in results) / peer.seconds
    worst, goal = max(result.loss for result in results), min(peer.loss, CPU_LOSS)
    print(
        f"default: 1/{1 / share:.1f} of the peer's time (target 1/{1 / MOST_TIME:.0f}), "
        f"worst loss {worst:.4f} (target {goal:.4f})"
    )
    return share <= MOST_TIME and worst <= goal


def bundled(corpus: Corpus) -> bool:
    model = load("shakespeare", "cpu")
    loss, share = text_loss(model, corpus.validation), model.parameter_count / GPU_PARAMETERS
    print(
        f"shakespeare: loss {loss:.4f} (target {MOST_LOSS}, nanoGPT {GPU_LOSS}) "
        f"with {share:.0%} of nanoGPT's parameters (target {MOST_PARAMETERS:.0%})"
    )
    return loss <= MOST_LOSS and share <= MOST_PARAMETERS


def main() -> None:
    corpus = encode(from_files([Path(sys.argv[1])]) if sys.argv[1:] else tiny_shakespeare())
    print(machine())
    met = [race(corpus), bundled(corpus)]
    sys.exit(0 if all(met) else 1)


if __name__ == "__main__":
    main()
