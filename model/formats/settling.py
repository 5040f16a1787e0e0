"""Settling what a checkpoint leaves unsaid by the loss of each variant, and reporting it."""

from dataclasses import replace

from gptwalk.model.formats.evidence import MARGIN, Trial
from gptwalk.model.formats.variants import Variant, Variants

_ROUNDS = 4
_HOPELESS = 1.5  # a gap in loss that no change of activation, scale or heads can close
# The gain in loss that these must show. Early in training, softer attention can gain 0.01.
_RARE = {"tokens_scaled": 0.1, "by_head": 0.05, "scale": 0.02}
_ALWAYS_TOLD = ("norm", "heads", "activation", "scale")
_ACTIVATIONS = {
    "relu": "ReLU",
    "gelu": "GELU",
    "gelu_tanh": "GELU in its tanh form",
    "silu": "SiLU",
}
_SCALES = {
    "head": "are divided by the square root of the head size",
    "width": "are divided by the square root of the width, as in the Colab notebook",
    "none": "are not scaled",
}


def best_variant(variants: Variants, trial: Trial[Variant]) -> Variant:
    """One choice at a time. The original program's stands unless another clearly beats it."""
    best = _improved(variants, trial, variants.usual)
    # A wrong norm can hide which of the other choices is right, so the other placement starts anew.
    for norm in variants.options["norm"][1:]:
        start = replace(variants.usual, norm=norm)
        if len(variants.options["order"]) > 1 or trial.lead(best, start) < _HOPELESS:
            other = _improved(variants, trial, start)
            best = other if trial.beats(other, best) else best
    for choice, values in variants.options.items():
        if not trial.beats(best, usual := replace(best, **{choice: values[0]})):
            best = usual
    return best


def _improved(variants: Variants, trial: Trial[Variant], best: Variant) -> Variant:
    """With the norms where `best` has them."""
    options = {choice: values for choice, values in variants.options.items() if choice != "norm"}
    for _ in range(_ROUNDS):
        before = best
        for choice, values in options.items():
            for value in values:
                challenger = replace(best, **{choice: value})
                if trial.beats(challenger, best, _RARE.get(choice, MARGIN)):
                    best = challenger
        if best == before:
            break
    return best


def rivals(variants: Variants, trial: Trial[Variant], best: Variant, choice: str) -> list[Variant]:
    """The variants that differ from `best` in `choice` alone, and that it does not clearly beat."""
    return [each for each in _others(variants, best, choice) if not trial.beats(best, each)]


def findings(variants: Variants, trial: Trial[Variant] | None, best: Variant) -> list[str]:
    """A sentence or two for each choice that was made. Without `trial`, nothing was measured."""
    told = []
    for choice, values in variants.options.items():
        unusual = getattr(best, choice) != values[0]
        if not (unusual or choice in _ALWAYS_TOLD):
            continue
        claim = _claim(variants, best, choice)
        if len(values) == 1:  # the file or the user said it
            told.append(f"{claim}.")
        elif trial and not rivals(variants, trial, best, choice):
            lead = min(trial.lead(best, each) for each in _others(variants, best, choice))
            told.append(f"{claim}: any other choice adds {lead:.2f} or more to the loss.")
        elif unusual:
            told.append(f"{claim}, which gives the lowest loss.")
        else:
            told.append(f"{claim}, as in {variants.program.name}: no loss shows otherwise.")
    return told


def _others(variants: Variants, best: Variant, choice: str) -> list[Variant]:
    others = (replace(best, **{choice: value}) for value in variants.options[choice])
    return [each for each in others if each != best]


def _claim(variants: Variants, best: Variant, choice: str) -> str:
    block = variants.anatomy.blocks[0]
    names = [block.attention[n].name.rpartition(".")[2] for n in best.order[:3]]
    parts = [f"third {n + 1}" for n in best.order[:3]] if block.fused else names
    return {
        "norm": "Each norm comes "
        + ("after a residual add" if best.norm == "after" else "before its attention or MLP"),
        "order": f"The queries, keys and values are {', '.join(parts)}",
        "heads": f"A block has {best.heads} {'head' if best.heads == 1 else 'heads'}",
        "activation": f"The activation is {_ACTIVATIONS[best.activation]}",
        "scale": f"Attention's scores {_SCALES[best.scale]}",
        "by_head": f"{names[0]} holds q, k and v for one head after another",
        "norms_swapped": f"Attention's norm is {block.norms[1].name.rpartition('.')[2]}",
        "rms": "The norms are RMSNorm",
        "tokens_scaled": "The token table is multiplied by the square root of the width",
    }[choice]
