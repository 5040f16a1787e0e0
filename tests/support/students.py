"""The scripts in tests/students, each written in another style, and mistakes to plant in them."""

import runpy
import shutil
import sys
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

from tests.support.servers import running_server

FOLDER = Path(__file__).parent.parent / "students"
STYLES = ["my_gpt", "many_heads", "by_hand", "modern", "stock"]
_MASK = "att = att.masked_fill(self.future[:T, :T], -torch.inf)"
_SOFTMAX = "att = att.softmax(dim=-1)"
_STACK = "nn.ModuleList([Block(WIDTH) for _ in range(2)])"
_V = "v = v.view(B, T, HEADS, D).transpose(1, 2)"
_LOSS = "F.cross_entropy(logits.flatten(0, 1)"

# By name: the finding, the text of my_gpt.py that changes, its replacement, and the line to blame.
MISTAKES = {
    "no mask": ("leak", _MASK, "pass", _SOFTMAX),
    "mask off by one": ("leak", "triu(1)", "triu(2)", _MASK),
    "mask of zeros": ("leak", "-torch.inf)", "0.0)", "att.masked_fill"),
    "mask dropped": ("leak", _MASK, _MASK.removeprefix("att = "), _SOFTMAX),
    "reshape": ("leak", _V, "v = v.reshape(B, HEADS, T, D)", "v.reshape"),
    "mean over time": ("leak", "x = block(x)", "x = block(x) - x.mean(1, True)", "x.mean"),
    "softmax over queries": ("softmax", "dim=-1", "dim=-2", "dim=-2"),
    "softmax over heads": ("softmax", "dim=-1", "dim=1", "softmax(dim=1"),
    "every key hidden": ("nan", "triu(1)", "triu(0)", _SOFTMAX),
    "no scale": ("scale", " / D**0.5", "", "q @ k.mT"),
    "scale upside down": ("scale", " / D**0.5", " * D**0.5", "q @ k.mT"),
    "dropout": ("randomness", "0.1, self.training", "0.1", "F.dropout"),
    "plain list": ("optimiser", _STACK, "[Block(WIDTH) for _ in range(2)]", "self.blocks ="),
    "optimiser": ("optimiser", "AdamW(model.", "AdamW(model.blocks.", "self.what ="),
    "norm reused": ("gradient", "self.second(x)", "self.first(x)", "self.second ="),
    "detached": ("gradient", "self.what(ids) +", "self.what(ids).detach() +", "self.what ="),
    "mean over batch": ("batch", "x = block(x)", "x = block(x) - x.mean(0)", "x.mean"),
    "probabilities": ("probabilities", "last(x))", "last(x)).softmax(-1)", "softmax(-1)"),
    "unshifted": ("targets", "data[starts + 1]", "data[starts]", _LOSS),
    "positions": (
        "positions",
        "torch.arange(ids.shape[1],",
        "0 * torch.arange(ids.shape[1],",
        "0 *",
    ),
    "wrong shape": ("error", "k.mT", "k", "q @ k"),
    "typo": ("error", "model = Net()", "model = Nett()", "Nett"),
    "syntax": ("error", "class Block(nn.Module):", "class Block(nn.Module)", "class Block"),
}


def copied(folder, name="my_gpt", *changes):
    """The script in `folder`, with each pair of `changes` made."""
    shutil.copytree(FOLDER, folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns("__*"))
    script = Path(folder) / f"{name}.py"
    rewrite(script, *changes)
    return script


def rewrite(script, *changes):
    text = script.read_text()
    for old, new in zip(changes[::2], changes[1::2], strict=True):
        assert text.count(old) == 1, old
        text = text.replace(old, new)
    script.write_text(text)


def line_of(script, text):
    return next(n for n, line in enumerate(script.read_text().split("\n"), 1) if text in line)


def variables_of(script):
    """What it defines, without its training."""
    with patch.object(sys, "path", [str(script.parent), *sys.path]):
        return runpy.run_path(str(script))


@contextmanager
def running_script(script, *arguments, **options):
    with running_server(script, *arguments, verb="run", cwd=script.parent, **options) as server:
        yield server
