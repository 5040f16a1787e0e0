"""The exercises, and what to say about each value of their solutions. Imports no torch."""

from collections.abc import Mapping
from dataclasses import dataclass

from gptwalk.model.base.errors import NotFoundError


@dataclass(frozen=True)
class Stage:
    what: str  # such as "scores"
    axes: str  # a word for each, or _ for one of size 1
    hint: str


@dataclass(frozen=True)
class Exercise:
    name: str
    function: str  # in solved.py
    stages: Mapping[str, Stage]  # by that function's variables, in order. It returns the last


_STREAM, _HEADS, _SQUARE = "text token channel", "text head token channel", "text head query key"
_CHOICES, _GUESSES = "text id", "text token id"
_SPLIT = (
    "Each head takes D channels of every token. A reshape never reorders numbers, so split the "
    "last axis first, and then swap the tokens' axis with the heads'."
)
_FUTURE = "Query i may see keys 0 to i, itself included, and no later one."

_ATTENTION = {
    "products": Stage(
        "dot products", _SQUARE, "Row i, column j is query i times key j, summed over the channels."
    ),
    "scores": Stage(
        "scores", _SQUARE, "Divide each dot product by √D, where D is the size of q's last axis."
    ),
    "masked": Stage(
        "masked scores", _SQUARE, f"{_FUTURE} Hide the later keys with −∞, before the softmax."
    ),
    "weights": Stage(
        "weights", _SQUARE, "The softmax runs over the keys, so that each query's row adds up to 1."
    ),
    "mixed": Stage(
        "mixed values",
        _HEADS,
        "Each query gets the sum of the values, each times its weight. The weights are the "
        "softmax of the scaled and masked scores.",
    ),
}
_MASK = {
    "future": Stage("hidden places", "query key", f"{_FUTURE} Here 1 marks a place to hide."),
    "masked": Stage(
        "masked scores",
        _SQUARE,
        f"{_FUTURE} A hidden score must be −∞, since the softmax gives even a 0 some weight.",
    ),
}
_MANY_HEADS = {
    "queries": Stage("heads' queries", _HEADS, _SPLIT),
    "keys": Stage("heads' keys", _HEADS, _SPLIT),
    "values": Stage("heads' values", _HEADS, _SPLIT),
    "mixed": Stage(
        "heads' results", _HEADS, "`attention` takes q, k and v in that order, each B×H×T×D."
    ),
    "joined": Stage(
        "joined heads",
        _STREAM,
        "A token's row holds the results of all H heads, one after another. Swap the heads' axis "
        "back behind the tokens' before you merge it with the channels.",
    ),
}
_BLOCK = {
    "normed": Stage("inputs to `attend`", _STREAM, "`attend` reads the stream through `norm1`."),
    "attended": Stage("results of `attend`", _STREAM, "`attend` is the first of the two layers."),
    "stream": Stage(
        "values after attention", _STREAM, "Add the result of `attend` to x as it came in."
    ),
    "normed_again": Stage(
        "inputs to `mlp`", _STREAM, "`mlp` reads the stream, with attention added, through `norm2`."
    ),
    "thought": Stage("results of `mlp`", _STREAM, "`mlp` is the second of the two layers."),
    "result": Stage(
        "results",
        _STREAM,
        "The block gives x, plus the result of `attend`, plus that of `mlp`. The stream itself "
        "is never normed.",
    ),
}
_SAMPLING = {
    "cooled": Stage("scaled logits", _CHOICES, "Divide the logits by the temperature, first."),
    "kept": Stage(
        "top-k logits", _CHOICES, "Exactly top_k logits stay in each row. The rest count as −∞."
    ),
    "shares": Stage(
        "probabilities", _CHOICES, "Take each row's softmax, over the top_k tokens alone."
    ),
    "nucleus": Stage(
        "top-p probabilities",
        _CHOICES,
        "A token stays if the likelier ones add up to less than top_p, so the one that crosses "
        "top_p stays too.",
    ),
    "result": Stage(
        "chances",
        _CHOICES,
        "Each row adds up to 1, in the order of the logits. The token that crosses top_p stays, "
        "and all less likely ones get 0.",
    ),
}
_NORM = {
    "mean": Stage("means", "text token _", "Each token has its own mean, over its channels."),
    "centred": Stage("centred values", _STREAM, "Take from each token its own channels' mean."),
    "variance": Stage(
        "variances",
        "text token _",
        "Average the squares over the channels. Torch's `var` and `std` divide by C − 1 unless "
        "they are given correction=0.",
    ),
    "normed": Stage(
        "normed values",
        _STREAM,
        "Take away the mean, and divide by √(variance + 1e-5). Both are over the channels, and "
        "the variance divides by C.",
    ),
    "result": Stage("results", _STREAM, "Multiply the normed values by gain, and then add bias."),
}
_LOSS = {
    "guesses": Stage(
        "predictions",
        _GUESSES,
        "Use the logits of every position but the last, as they are: `cross_entropy` takes the "
        "softmax itself.",
    ),
    "targets": Stage("targets", "text token", "The target at position t is the id at t + 1."),
    "logs": Stage(
        "log-probabilities", _GUESSES, "Take the natural log of the softmax over the vocabulary."
    ),
    "picked": Stage(
        "targets' log-probabilities", "text token _", "Pick each row's entry for the next id."
    ),
    "loss": Stage(
        "loss",
        "",
        "Pair the logits at t with the id at t + 1, and take the mean of −ln(probability).",
    ),
}

EXERCISES = {
    each.name: each
    for each in (
        Exercise("attention", "attention", _ATTENTION),
        Exercise("mask", "causal_mask", _MASK),
        Exercise("heads", "many_heads", _MANY_HEADS),
        Exercise("block", "block", _BLOCK),
        Exercise("sampling", "chances", _SAMPLING),
        Exercise("norm", "layer_norm", _NORM),
        Exercise("loss", "next_token_loss", _LOSS),
    )
}


def named(name: str) -> Exercise:
    if name not in EXERCISES:
        raise NotFoundError(f"There is no exercise {name!r:.40}. Use {', '.join(EXERCISES)}.")
    return EXERCISES[name]
