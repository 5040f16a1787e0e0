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


def sent_in(model, ids, layer, without=()):
    """(T, T, H, C): the vector that token j sends token i through each head, built the slow way.

    Also returns the stream that they join. `without` lists heads that are switched off.
    """
    config = model.config
    if config.model_type == "gpt2":
        block = model.transformer.h[layer]
        source, out, norm = block.attn.c_attn, block.attn.c_proj, block.ln_2
        matrix, width = out.weight, config.n_embd
    else:
        block = model.model.layers[layer]
        source, out = block.self_attn.v_proj, block.self_attn.o_proj
        matrix, width, norm = out.weight.T, source.out_features, block.post_attention_layernorm
    heads, seen = config.num_attention_heads, {}
    arrives = torch.tensor([float(head not in without) for head in range(heads)])
    size = len(matrix) // heads
    with (
        hooked(source, after=lambda _, made: seen.update(values=made[0, :, -width:])),
        hooked(out, before=lambda x: x * arrives.repeat_interleave(size)),
        hooked(norm, before=lambda x: seen.setdefault("joined", x)),
    ):
        weights = model(torch.tensor([ids]), output_attentions=True).attentions[layer][0]
    values = seen["values"].unflatten(1, (-1, size)).repeat_interleave(len(matrix) // width, 1)
    parcels = torch.einsum("jhd,hdc->jhc", values, matrix.unflatten(0, (heads, size)))
    return torch.einsum("hij,h,jhc->ijhc", weights, arrives, parcels), seen["joined"][0]
