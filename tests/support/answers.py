"""What students write in each exercise. `# here` marks the line that a mistake is blamed on."""

import textwrap

from gptwalk.model.exercises.catalog import EXERCISES
from gptwalk.model.exercises.sheets import sheet

BLANK = "    raise NotImplementedError  # your code goes here"


def answered(name, body):
    """The exercise's file, with `body` in its blank."""
    text = sheet(EXERCISES[name]).replace(
        "from torch import Tensor, nn\n",
        "from torch import Tensor, nn\nfrom torch.nn import functional as F\n",
    )
    assert text.count(BLANK) == 1
    return text.replace(BLANK, textwrap.indent(textwrap.dedent(body).strip("\n"), "    "))


def changed(body, *changes):
    """Each pair is a replacement. The line of the first is to blame, unless it names another."""
    for old, new in zip(changes[::2], changes[1::2], strict=True):
        assert old in body, old
        body = body.replace(old, new)
    if "# here" in body:
        return body
    end = body.index("\n", body.index(changes[1]))
    return f"{body[:end]}  # here{body[end:]}"


ATTENTION = """
s = q @ k.mT
s = s / q.size(-1) ** 0.5
s = causal_mask(s)
w = s.softmax(-1)
return w @ v
"""
IN_PLACE = """
B, H, T, D = q.shape
s = torch.bmm(q.flatten(0, 1), k.flatten(0, 1).mT)
s.masked_fill_(torch.ones(T, T).tril() == 0, -1e9)
s /= D**0.5
w = s.softmax(2)
return (w @ v.flatten(0, 1)).view(B, H, T, D)
"""
LOOPS = """
B, H, T, D = q.shape
out = torch.zeros_like(v)
for b in range(B):
    for h in range(H):
        for i in range(T):
            scores = [sum(q[b, h, i, d] * k[b, h, j, d] for d in range(D)) for j in range(i + 1)]
            powers = [(each / D**0.5).exp() for each in scores]
            out[b, h, i] = sum(p * v[b, h, j] for j, p in enumerate(powers)) / sum(powers)
return out
"""
EINSUM = """
def scaled(x):
    return x * x.shape[-1] ** -0.5
s = torch.einsum("bhid,bhjd->bjih", scaled(q).double(), k.double())
n = torch.arange(q.shape[2])
s = torch.where((n[:, None] <= n)[..., None], s, -1e4)
w = s.softmax(1)
return torch.einsum("bjih,bhjd->bhid", w, v.double())
"""
MASK = """
n = torch.arange(scores.shape[-1])
later = n > n[:, None]
return scores.masked_fill_(later, -1e9)
"""
HEADS = """
q = q.unflatten(-1, (H, -1)).transpose(1, 2)
k = k.unflatten(-1, (H, -1)).transpose(1, 2)
v = v.unflatten(-1, (H, -1)).transpose(1, 2)
y = attention(q, k, v)
return y.permute(0, 2, 1, 3).flatten(2)
"""
SPLIT = ".unflatten(-1, (H, -1)).transpose(1, 2)"
BLOCK = """
x = x + attend(norm1(x))
x = x + mlp(norm2(x))
return x
"""
SAMPLING = """
z = logits / temperature
top, ids = z.topk(top_k)
p = top.softmax(-1)
p = p * (p.cumsum(-1) - p < top_p)
p = torch.zeros_like(logits).scatter(-1, ids, p)
return p / p.sum(-1, keepdim=True)
"""
NORM = """
var = x.var(-1, keepdim=True, correction=0)
y = (x - x.mean(-1, keepdim=True)) * (var + 1e-5).rsqrt()
return gain * y + bias
"""
LOSS = """
rows = logits[:, :-1].flatten(0, 1)
wanted = ids[:, 1:].flatten()
return F.cross_entropy(rows, wanted)
"""
FUSED = "return F.scaled_dot_product_attention(q, k, v, is_causal=True)\n"

RIGHT = {
    "attention": [ATTENTION, IN_PLACE, LOOPS, EINSUM, FUSED],
    "mask": [
        MASK,
        "return scores + torch.full(scores.shape[-2:], -torch.inf).triu(1)",
        "return scores - 1e4 * (1 - torch.ones_like(scores).tril())",
        "for i in range(scores.size(2)):\n"
        "    scores[:, :, i, i + 1 :] = torch.finfo(scores.dtype).min\nreturn scores",
    ],
    "heads": [
        HEADS,
        "parts = zip(*(each[:, None].chunk(H, -1) for each in (q, k, v)))\n"
        "return torch.cat([attention(*each)[:, 0] for each in parts], -1)",
    ],
    "block": [
        BLOCK,
        "for norm, layer in (norm1, attend), (norm2, mlp):\n    x += layer(norm(x))\nreturn x",
    ],
    "sampling": [
        SAMPLING,
        """
        out = torch.zeros_like(logits)
        for b, row in enumerate(logits):
            best, total = row.argsort(descending=True)[:top_k], 0
            for token, p in zip(best, (row[best] / temperature).softmax(0)):
                if total < top_p:
                    out[b, token], total = p, total + p
            out[b] /= total
        return out
        """,
    ],
    "norm": [NORM, "return F.layer_norm(x, x.shape[-1:], gain, bias)"],
    "loss": [
        LOSS,
        "B, T = ids.shape\np = logits.softmax(-1)\n"
        "terms = [-p[b, t, ids[b, t + 1]].log() for b in range(B) for t in range(T - 1)]\n"
        "return sum(terms) / len(terms)",
    ],
}

# The exercise, the body, and what the verdict must say.
WRONG = {
    "no scale": (
        "attention",
        changed(ATTENTION, "mT", "mT  # here", " / q.size(-1) ** 0.5", ""),
        "The scores",
    ),
    "no root": ("attention", changed(ATTENTION, "size(-1) ** 0.5", "size(-1)"), "The scores"),
    "keys first": ("attention", changed(ATTENTION, "q @ k.mT", "k @ q.mT"), "The dot products"),
    "no mask": ("attention", changed(ATTENTION, "0.5\ns = causal_mask(s)", "0.5"), "The masked"),
    "axis": ("attention", changed(ATTENTION, "softmax(-1)", "softmax(-2)"), "The weights"),
    "two mistakes": (
        "attention",
        changed(ATTENTION, "** 0.5", "** 2", "x(-1)", "x(-2)"),
        "The scores",
    ),
    "mixing keys": ("attention", changed(ATTENTION, "w @ v", "w @ k"), "The mixed values"),
    "axis, in place": ("attention", changed(IN_PLACE, "softmax(2)", "softmax(1)"), "The weights"),
    "scale, in place": ("attention", changed(IN_PLACE, "/= D**0.5", "/= T**0.5"), "The scores"),
    "axis, einsum": ("attention", changed(EINSUM, "softmax(1)", "softmax(3)"), "The weights"),
    "scale, in loops": (
        "attention",
        changed(LOOPS, "/ sum(powers)", "/ sum(powers) / 2"),
        "The mixed",
    ),
    "not causal": ("attention", changed(FUSED, "v, is_causal=True", "v"), "The masked"),
    "hides itself": ("mask", changed(MASK, "n > n", "n >= n"), "The hidden places"),
    "zeros": ("mask", changed(MASK, "-1e9", "0"), "The masked"),
    "too weak": ("mask", changed(MASK, "-1e9", "-10"), "The masked"),
    "hides zeros": (
        "mask",
        "s = scores.tril()\nreturn s.masked_fill(s == 0, -1e9)  # here",
        "some inputs",
    ),
    "three reshapes": (
        "heads",
        changed(HEADS, SPLIT, ".reshape(len(q), H, v.shape[-2], -1)"),
        "heads' queries",
    ),
    "one reshape": ("heads", changed(HEADS, f"k{SPLIT}", "k.view(q.shape)"), "heads' keys"),
    "join": (
        "heads",
        changed(HEADS, "permute(0, 2, 1, 3).flatten(2)", "reshape(len(y), y.shape[2], -1)"),
        "joined",
    ),
    "no residual": ("block", changed(BLOCK, "x + attend", "attend"), "after attention"),
    "post-norm": (
        "block",
        changed(BLOCK, "x + attend(norm1(x))", "norm1(x + attend(x))"),
        "to `attend`",
    ),
    "one norm": ("block", changed(BLOCK, "mlp(norm2", "mlp(norm1"), "to `mlp`"),
    "hotter": ("sampling", changed(SAMPLING, "/ temperature", "* temperature"), "scaled logits"),
    "one short": (
        "sampling",
        changed(
            SAMPLING, "p * (p.cumsum(-1) - p <", "p * (p.cumsum(-1) <", "ids, p)", "ids, p)  # here"
        ),
        "top-p",
    ),
    "not scaled up": (
        "sampling",
        changed(SAMPLING, "ids, p)", "ids, p)", " / p.sum(-1, keepdim=True)", ""),
        "chances",
    ),
    "unbiased": ("norm", changed(NORM, "True, correction=0)", "True)"), "The variances"),
    "no epsilon": ("norm", changed(NORM, "(var + 1e-5)", "(var)"), "some inputs"),
    "no bias": ("norm", changed(NORM, "* y + bias", "* y"), "The results"),
    "unshifted": ("loss", changed(LOSS, "ids[:, 1:]", "ids[:, :-1]"), "The targets"),
    "softmax twice": ("loss", changed(LOSS, ":-1].", ":-1].softmax(-1)."), "The predictions"),
    "summed": ("loss", changed(LOSS, "wanted)", "wanted, reduction='sum')"), "The loss is"),
    "fixed scale": ("attention", changed(ATTENTION, "q.size(-1) ** 0.5", "2"), "some inputs"),
    "fixed size": ("mask", changed(MASK, "-1e9)", "-1e9)", "scores.shape[-1]", "5"), "1×2×7×7"),
    "fixed heads": (
        "heads",
        changed(HEADS, "(H, -1)", "(HEADS, -1)", "flatten(2)", "flatten(2)  # here"),
        "an earlier line",
    ),
    "wrong shape": (
        "attention",
        changed(ATTENTION, "return w @ v", "return (w @ v).transpose(1, 2)"),
        "is 2×5×3×4, and must be 2×3×5×4",
    ),
    "NaN": ("attention", changed(ATTENTION, "w @ v", "w @ v.sqrt()"), "NaN"),
    "an argument": ("attention", "return v  # here", "numbers differ"),
    "no return": ("attention", changed(ATTENTION, "return w @ v", "w @ v"), "returns nothing"),
    "a number": ("loss", changed(LOSS, "wanted)", "wanted).item()"), "of type float"),
    "exception": ("attention", changed(ATTENTION, "q @ k.mT", "q @ k"), "q is 2×3×5×4"),
    "in a given function": ("heads", "return attention(q, k[:, :2], v)  # here", "RuntimeError"),
    "exit": ("attention", "import sys\nsys.exit(0)  # here", "SystemExit"),
    "syntax": ("attention", "return q @@ k  # here", "SyntaxError"),
}
