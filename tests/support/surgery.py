"""The same edits and patches, made on the `transformers` model with its own hooks."""

import contextlib

import torch


@contextlib.contextmanager
def hooked(module, before=None, after=None):
    """`before` changes the module's first input, and `after` gets that input and its output."""
    if before:
        handle = module.register_forward_pre_hook(lambda _, given: (before(given[0]), *given[1:]))
    else:
        handle = module.register_forward_hook(lambda _, given, out: after(given[0], out))
    try:
        yield
    finally:
        handle.remove()


def logits_of(model, ids, **options):
    return model(torch.tensor([ids]), **options).logits[0]


def input_of(model, module, ids):
    seen = []
    with hooked(module, before=lambda x: seen.append(x) or x):
        logits_of(model, ids)
    return seen[0]


def replacing(index, values):
    """A hook that overwrites part of a tensor, with a number or the same part of another."""

    def replace(x):
        x = x.clone()
        x[index] = values[index] if isinstance(values, torch.Tensor) else values
        return x

    return replace


def head_columns(head, size=64):
    return ..., slice(head * size, (head + 1) * size)
