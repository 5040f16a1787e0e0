"""Random checkpoints in nanoGPT's and the lecture's layouts, and what those programs compute.

The arithmetic here reads the saved names directly, and shares no code with gptwalk.
"""

import pickle

import torch
from torch.nn.functional import gelu, layer_norm, linear

from tests.support.toys import LETTERS

ALPHABET = "".join(sorted(LETTERS))


class _Filler(dict):
    def __init__(self, seed):
        self.dice = torch.Generator().manual_seed(seed)

    def add(self, name, *shape, bias=False):
        self[f"{name}.weight"] = 0.4 * torch.randn(shape, generator=self.dice)
        if bias:
            self[f"{name}.bias"] = 0.4 * torch.randn(shape[0], generator=self.dice)


def nanogpt(vocab=None, layers=2, heads=3, width=12, context=16, bias=False, prefix=""):
    vocab, weights = vocab or len(ALPHABET), _Filler(5)
    weights.add("transformer.wte", vocab, width)
    weights.add("transformer.wpe", context, width)
    for layer in range(layers):
        for name, *shape in [
            ("ln_1", width),
            ("attn.c_attn", 3 * width, width),
            ("attn.c_proj", width, width),
            ("ln_2", width),
            ("mlp.c_fc", 4 * width, width),
            ("mlp.c_proj", width, 4 * width),
        ]:
            weights.add(f"transformer.h.{layer}.{name}", *shape, bias=bias)
    weights.add("transformer.ln_f", width, bias=bias)
    weights["lm_head.weight"] = weights["transformer.wte.weight"]
    sizes = {"n_layer": layers, "n_head": heads, "n_embd": width, "block_size": context}
    return {
        "model": {prefix + name: value for name, value in weights.items()},
        "optimizer": {"state": {0: {"step": torch.tensor(7.0)}}, "param_groups": []},
        "model_args": {**sizes, "bias": bias, "vocab_size": vocab, "dropout": 0.1},
        "iter_num": 7,
        "best_val_loss": torch.tensor(2.5),
        "config": {"dataset": "verse", "out_dir": "out"},
    }


def save_nanogpt(root, checkpoint, alphabet=ALPHABET):
    """The checkpoint's path, in a nanoGPT folder."""
    (root / "out").mkdir(parents=True)
    torch.save(checkpoint, root / "out" / "ckpt.pt")
    if alphabet:
        (root / "data" / "verse").mkdir(parents=True)
        (root / "data" / "verse" / "meta.pkl").write_bytes(meta(alphabet))
    return root / "out" / "ckpt.pt"


def meta(alphabet=ALPHABET):
    tables = {"itos": dict(enumerate(alphabet)), "stoi": {c: i for i, c in enumerate(alphabet)}}
    return pickle.dumps({"vocab_size": len(alphabet), **tables})


def nanogpt_logits(checkpoint, ids):
    w = {k.split("transformer.")[-1]: v.float() for k, v in checkpoint["model"].items()}
    sizes = checkpoint["model_args"]
    x = w["wte.weight"][ids] + w["wpe.weight"][: len(ids)]
    for block in (f"h.{layer}." for layer in range(sizes["n_layer"])):
        qkv = _linear(w, block + "attn.c_attn", _norm(w, block + "ln_1", x))
        parts = [each.chunk(sizes["n_head"], 1) for each in qkv.chunk(3, 1)]
        mixed = [_head(q, k, v, q.shape[1]) for q, k, v in zip(*parts, strict=True)]
        x = x + _linear(w, block + "attn.c_proj", torch.cat(mixed, 1))
        wide = gelu(_linear(w, block + "mlp.c_fc", _norm(w, block + "ln_2", x)))
        x = x + _linear(w, block + "mlp.c_proj", wide)
    return _norm(w, "ln_f", x) @ w["wte.weight"].T


def lecture_gpt(vocab=None, layers=2, heads=4, width=16, context=8):
    vocab, size, weights = vocab or len(ALPHABET), width // heads, _Filler(6)
    weights.add("token_embedding_table", vocab, width)
    weights.add("position_embedding_table", context, width)
    for block in (f"blocks.{layer}." for layer in range(layers)):
        for head in range(heads):
            weights[f"{block}sa.heads.{head}.tril"] = torch.ones(context, context).tril()
            for role in ("key", "query", "value"):
                weights.add(f"{block}sa.heads.{head}.{role}", size, width)
        weights.add(block + "sa.proj", width, heads * size, bias=True)
        weights.add(block + "ffwd.net.0", 4 * width, width, bias=True)
        weights.add(block + "ffwd.net.2", width, 4 * width, bias=True)
        weights.add(block + "ln1", width, bias=True)
        weights.add(block + "ln2", width, bias=True)
    weights.add("ln_f", width, bias=True)
    weights.add("lm_head", vocab, width, bias=True)
    return dict(weights)


def lecture_logits(w, ids, colab=False):
    """`ids` is (T,) or (B, T)."""
    ids = torch.as_tensor(ids)
    x = w["token_embedding_table.weight"][ids]
    x = x + w["position_embedding_table.weight"][: ids.shape[-1]]
    for block in (key.removesuffix("ln1.bias") for key in w if key.endswith("ln1.bias")):
        h, mixed = _norm(w, block + "ln1", x), []
        for head in (k.removesuffix("tril") for k in w if k.startswith(block) and "tril" in k):
            q, k, v = (_linear(w, head + role, h) for role in ("query", "key", "value"))
            mixed.append(_head(q, k, v, (x if colab else q).shape[-1]))
        x = x + _linear(w, block + "sa.proj", torch.cat(mixed, -1))
        wide = _linear(w, block + "ffwd.net.0", _norm(w, block + "ln2", x)).relu()
        x = x + _linear(w, block + "ffwd.net.2", wide)
    return _linear(w, "lm_head", _norm(w, "ln_f", x))


def _linear(w, name, x):
    return linear(x, w[f"{name}.weight"], w.get(f"{name}.bias"))


def _norm(w, name, x):
    return layer_norm(x, x.shape[-1:], w[f"{name}.weight"], w.get(f"{name}.bias"))


def _head(q, k, v, size):
    scores = q @ k.mT / size**0.5
    return (scores + torch.full_like(scores, -torch.inf).triu(1)).softmax(-1) @ v
