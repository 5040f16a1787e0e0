"""The flow of data through one short pass, from the ids to the logits.

Two more passes tell what no single one can. With other ids, they show which values depend on the
text. With fewer ids, they show which axes run over the tokens.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import torch
from torch import Tensor

from gptwalk.model.recording.layouts import Layout, arranged, fits
from gptwalk.model.recording.runner import Runner, Tape
from gptwalk.model.recording.tape import Op, Value

_CASTS = {"to", "float", "half", "bfloat16", "type", "type_as", "dropout"}
_MOVES = _CASTS | {
    "T", "mT", "t", "chunk", "clone", "contiguous", "data", "detach", "expand", "expand_as",
    "flatten", "getitem", "movedim", "narrow", "permute", "repeat", "repeat_interleave", "reshape",
    "reshape_as", "select", "split", "split_with_sizes", "squeeze", "swapaxes", "tensor_split",
    "transpose", "unbind", "unflatten", "unsqueeze", "view", "view_as",
}  # fmt: skip
PRODUCTS = {"linear", "addmm", "mm", "matmul", "rmatmul", "bmm", "baddbmm", "einsum"}


class Graph:
    def __init__(self, runner: Runner) -> None:
        self.runner, (self.length, shorter) = runner, runner.lengths
        self.ids = runner.sample(self.length)
        self.tape = runner.record(self.ids)
        other, short = (self.ids + 1) % runner.tokens, runner.sample(shorter)
        self._compare(runner.record(other), runner.record(short))
        needed = upstream([self.tape.reply], lambda value: True)
        # Only those that lead to the logits: a loss, say, does not.
        ops = {each.op for each in needed if each.op and each.op.stack}
        self.ops = sorted(ops, key=lambda op: op.number)
        self.needed = set(needed)
        self._answers: dict[object, Any] = {}
        kinds = {each.tensor.dtype for each in needed if each.live}
        self._tolerance = 3e-2 if kinds & {torch.float16, torch.bfloat16} else 2e-4

    def _compare(self, other: Tape, short: Tape) -> None:
        reached, sizes = {self.tape.ids}, self.runner.lengths
        self.tape.ids.live, self.tape.ids.axes = True, (1,)
        for op in self.tape.recorder.ops.values():
            reads_ids = not reached.isdisjoint(op.inputs)
            reached.update(op.outputs if reads_ids else ())
            for value in op.outputs:
                mine, theirs, shorter = value.tensor, twin(other, value), twin(short, value)
                alike = theirs is not None and theirs.shape == mine.shape
                value.live = reads_ids and not (alike and theirs is not None and mine.equal(theirs))
                if alike and shorter is not None and shorter.ndim == mine.ndim:
                    pairs = enumerate(zip(mine.shape, shorter.shape, strict=True))
                    value.axes = tuple(axis for axis, pair in pairs if pair == sizes)

    def values(self, after: int = -1, until: int | None = None) -> Iterator[Value]:
        """The live ones, from the operations with those numbers."""
        for op in self.ops:
            if after < op.number and (until is None or op.number <= until):
                yield from (each for each in op.outputs if each.live and each in self.needed)

    def once[T](self, ask: Callable[[Graph, Value], T], value: Value) -> T:
        """`ask(self, value)`, remembered."""
        if (ask, value) not in self._answers:
            self._answers[ask, value] = ask(self, value)
        answer: T = self._answers[ask, value]
        return answer

    def close(self, ours: Tensor, theirs: Tensor) -> bool:
        """Whether a recomputed value is the recorded one, but for rounding."""
        if ours.shape != theirs.shape or not ours.numel():
            return False
        return bool((ours - theirs).abs().max() <= self._tolerance * theirs.abs().max())


def twin(tape: Tape, value: Value) -> Tensor | None:
    """The same value in another pass, if its operation ran there."""
    op = tape.recorder.ops.get(value.op.site) if value.op else None
    return op.outputs[value.part].tensor if op and value.part < len(op.outputs) else None


def read(value: Value, layout: Layout, heads: int = 0) -> Tensor:
    return arranged(value.tensor, value.axes, layout, heads).float()


def sources_of(value: Value) -> list[Value]:
    """The live numbers that it was made from."""
    inputs = value.op.inputs if value.op else []
    return [
        *dict.fromkeys(each for each in inputs if each.live and each.tensor.is_floating_point())
    ]


def upstream(values: Iterable[Value], through: Callable[[Value], bool]) -> list[Value]:
    """`values` and what they were made from, the latest first. Looks behind only `through`."""
    found, waiting = dict.fromkeys(values), [*values]
    while waiting:
        if (value := waiting.pop()).op and through(value):
            new = [each for each in dict.fromkeys(value.op.inputs) if each not in found]
            found |= dict.fromkeys(new)
            waiting += new
    return sorted(found, key=lambda each: -each.number)


def reads(value: Value, earlier: Value) -> bool:
    return earlier in upstream([value], lambda each: each.number > earlier.number)


def between(start: Value, end: Value) -> list[Op]:
    """The live operations after `start` that lead to `end`, in running order."""
    found = upstream([end], lambda each: each.live and each.number > start.number)
    ops = {each.op for each in found if each.op and each.live and each.number > start.number}
    return sorted(ops, key=lambda op: op.number)


def is_move(op: Op) -> bool:
    """Whether it only rearranges the numbers of its first operand."""
    if op.name == "cat":  # an empty KV cache and the new keys, say
        return len(op.inputs) == 1
    if op.name not in _MOVES or any(each.live for each in op.inputs[1:] if op.name == "getitem"):
        return False
    return op.name != "dropout" or op.outputs[0].tensor.equal(op.inputs[0].tensor)


def is_idle(op: Op) -> bool:
    """Whether it hands its operand on as it is, as dropout does in eval mode."""
    if not op.stack:  # ours, which only arranges the model's arguments
        return True
    if not is_move(op) or len(op.outputs) > 1:
        return False
    before, after = op.inputs[0], op.outputs[0]
    if before.axes != after.axes or before.tensor.shape != after.tensor.shape:
        return False
    return op.name in _CASTS or before.tensor.equal(after.tensor)


def moves_into(value: Value) -> list[Value]:
    """`value`, and each earlier arrangement of its numbers."""
    found = [value]
    while (op := found[-1].op) and is_move(op):
        found.append(op.inputs[0])
    return found


def carried(labels: Tensor, op: Op) -> list[Tensor]:
    """Where a move puts each element: its results, if its operand held `labels`."""
    return [labels] if op.name in (*_CASTS, "cat") else op.again({op.inputs[0]: labels})


def alike(value: Value, layout: Layout, heads: int = 0) -> list[Value]:
    """`value`, and the earlier arrangements of it that read the same in `layout`."""
    own, found = read(value, layout, heads), [value]
    for earlier in moves_into(value)[1:]:
        if not earlier.op or not fits(earlier.axes, layout):
            break
        other = read(earlier, layout, heads)
        if other.shape == own.shape and torch.allclose(other, own, 1e-2, 0, equal_nan=True):
            found.append(earlier)
    return found
