"""Named recipes. Imports no torch."""

from gptwalk.model.base.errors import UserError
from gptwalk.model.training.recipe import Recipe

DEFAULT_PRESET = "default"
FINE_TUNE_PRESET = "fine-tune"

# torch's AdamW as it comes, which is how the lecture uses it.
_PLAIN = Recipe(
    optimiser="adamw", beta1=0.9, beta2=0.999, weight_decay=0.01, warmup=0, schedule="constant"
)

PRESETS = {
    DEFAULT_PRESET: Recipe(),
    "minute": Recipe(
        layers=3,
        width=128,
        batch=24,
        seconds=60,
        learning_rate=0.006,
        muon_rate=0.02,
        momentum=0.9,
        weight_decay=0.05,
    ),
    "shakespeare": Recipe(
        layers=6,
        heads=6,
        width=192,
        tied=True,
        context=256,
        batch=16,
        steps=9000,
        learning_rate=0.003,
        muon_rate=0.012,
        momentum=0.92,
        beta1=0.9,
        warmup=20,
        weight_decay=0.12,
        dropout=0.15,
        noise=0.05,
        storage="float16",
        checks=20,
        check_tokens=2**17,
    ),
    "pocket": Recipe(
        vocabulary="words",
        layers=1,
        heads=3,
        width=6,
        activation="relu",
        tied=False,
        context=8,
        batch=128,
        steps=700,
        optimiser="adamw",
        learning_rate=0.02,
        beta1=0.9,
        weight_decay=0.15,
        precision="float32",
    ),
    "bigram": _PLAIN.changed(
        architecture="bigram", context=256, window=8, batch=32, steps=3000, learning_rate=1e-2
    ),
    "lecture": _PLAIN.changed(
        layers=6,
        heads=6,
        width=384,
        activation="relu",
        bias=True,
        tied=False,
        start="gpt2",
        context=256,
        batch=64,
        steps=5000,
        learning_rate=3e-4,
        dropout=0.2,
        check_tokens=2**17,
    ),
    "nanogpt-cpu": Recipe(
        layers=4,
        heads=4,
        width=128,
        tied=True,
        start="gpt2",
        context=64,
        batch=12,
        steps=2000,
        optimiser="adamw",
        learning_rate=1e-3,
        beta1=0.9,
        beta2=0.99,
        warmup=100,
        schedule="cosine",
        clip=1.0,
        weight_decay=0.1,
        precision="float32",
    ),
    FINE_TUNE_PRESET: Recipe(
        context=256,
        batch=4,
        steps=200,
        optimiser="adamw",
        learning_rate=1e-4,
        beta1=0.9,
        warmup=10,
        clip=1.0,
        checks=5,
        check_tokens=4096,
    ),
}


def preset(name: str) -> Recipe:
    if name not in PRESETS:
        raise UserError(
            f"There is no preset called {name!r}. The presets are {', '.join(PRESETS)}.",
            param="preset",
        )
    return PRESETS[name]
