"""Torch operations as they run, each with its operands and the source that caused it."""

import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Container, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor, overrides
from torch.nn import functional

from gptwalk.model import fused
from gptwalk.model.base.places import Instruction
from gptwalk.model.recording.pacing import Interrupted, Paced
from gptwalk.model.recording.stacks import Stack, Stacks

# One operation in any pass of a model: the calls that led to it, the module that it ran in, and
# how often that has happened before.
Site = tuple[int, int]
Change = Callable[[Site, list[Tensor]], list[Tensor] | None]
_SUMS = (Tensor.add, torch.add, Tensor.add_)
_SEQUENCES = {tuple, list, *torch.return_types.all_return_types}  # such as what `topk` gives


@dataclass(eq=False, slots=True, repr=False)
class Value:
    tensor: Tensor
    op: Op | None = None  # None for a weight, a buffer or the ids
    live: bool = False  # it depends on which tokens were read
    axes: tuple[int, ...] = ()  # those that run over the tokens
    looped: bool = False  # a loop made it, so it may be a running total

    @property
    def number(self) -> int:
        return self.op.number if self.op else -1

    @property
    def part(self) -> int:
        """Its place among its operation's results."""
        return self.op.outputs.index(self) if self.op else 0


@dataclass(eq=False, slots=True, repr=False)
class Op:
    site: Site
    number: int  # in running order
    func: Callable[..., Any]
    args: tuple[Any, ...]  # with a `Value` for each tensor
    kwargs: dict[str, Any]
    inputs: list[Value]
    calls: Stack
    inside: Site | None  # the fused call that it spells out
    outputs: list[Value] = field(default_factory=list)

    @property
    def name(self) -> str:
        """Such as "add", for +, += and `torch.add` alike."""
        is_property = self.func.__name__ == "__get__"
        named = getattr(self.func, "__self__", self.func) if is_property else self.func
        return str(named.__name__).strip("_")

    @property
    def stack(self) -> list[Instruction]:
        """The innermost first. Empty if the operation only arranges the model's arguments."""
        return [*self.calls.instructions()]

    def again(self, others: Mapping[Value, Tensor]) -> list[Tensor]:
        """Its results with some operands replaced. No recorded value is overwritten."""
        target = self.args[0] if _overwrites(self.func, self.kwargs) else None

        def operand(value: Value) -> Tensor:
            tensor = others.get(value, value.tensor)
            return tensor.clone() if value is target else tensor

        args, kwargs = _mapped((self.args, self.kwargs), Value, operand)
        result = self.func(*args, **kwargs)
        return list(tensors_in(args[0] if result is None else result))


class Recorder(Paced):
    """Keeps the operations at the `wanted` sites, or all. `change` may replace their results.

    `after` is told of each one that is kept, and may raise to end the pass.
    """

    def __init__(
        self,
        pause: Callable[[], None] = lambda: None,
        wanted: Container[Site] | None = None,
        change: Change = lambda site, results: None,
        after: Callable[[Op], None] = lambda op: None,
    ) -> None:
        super().__init__(pause)
        self.ops: dict[Site, Op] = {}
        self.ran: set[Site] = set()
        self.empty: set[Site] = set()  # those that gave no numbers, as in an expert with no token
        self._latest: Site = 0, 0
        self.failed: Op | None = None
        self._wanted, self._change, self._changes = wanted, change, 0
        self._after, self._stacks = after, Stacks(Recorder.run.__code__)
        self._counts: Counter[int] = Counter()
        self._values: dict[int, tuple[Tensor, Value]] = {}  # holding a tensor keeps its id its own
        self._views: defaultdict[int, list[Value]] = defaultdict(list)  # by the id of their base
        self._inside: Site | None = None

    def value(self, tensor: Tensor) -> Value:
        """What `tensor` holds now."""
        if id(tensor) not in self._values:
            self._note(tensor, Value(tensor))
        return self._values[id(tensor)][1]

    def forget(self) -> None:
        """Let go of all that has been kept so far."""
        for kept in (self.ops, self._values, self._views):
            kept.clear()

    def run[T](self, work: Callable[[], T]) -> T:
        try:
            with self.running():
                return work()
        finally:
            self._stacks.clear()

    def call(
        self, func: Callable[..., Any], args: tuple[Any, ...], kwargs: Mapping[str, Any]
    ) -> Any:
        if func is functional.multi_head_attention_forward:  # Python, and so can be recorded
            with self:
                return overrides.redispatch_function(func, (), args, kwargs)
        if func in fused.SPELLED_OUT:
            return self._open(func, args, kwargs)
        if func in _SUMS:
            kept = func is Tensor.add_  # the target of += must stay the same tensor
            terms = (self._term(each) if isinstance(each, Tensor) else each for each in args[kept:])
            args = *args[:kept], *terms
        if _overwrites(func, kwargs) and isinstance(args[0], Tensor):
            return self._in_place(func, args, kwargs)
        result = self._attempt(func, args, kwargs)
        if not (results := list(tensors_in(result))):
            return result
        op = self._op(func, args, kwargs)
        if not results[0].numel():
            self.empty.add(self._latest)
        if op:
            if changed := self._changed(op, results):
                replacements = dict(zip(map(id, results), results := changed, strict=True))
                result = _mapped(result, Tensor, lambda each: replacements[id(each)])
            self._finish(op, results)
        return result

    def _term(self, tensor: Tensor) -> Tensor:
        """A total over the experts that ran has no fixed last step, so its user notes it."""
        op = self._op(Tensor.detach, (tensor,), {})
        if not op or (self._wanted is None and not op.inputs[0].looped):
            return tensor
        [term] = self._changed(op, [tensor]) or [tensor]
        self._finish(op, [term])
        return term

    def _attempt(
        self, func: Callable[..., Any], args: tuple[Any, ...], kwargs: Mapping[str, Any]
    ) -> Any:
        try:
            return func(*args, **kwargs)
        except Exception:
            self.failed = self._op(func, args, kwargs, always=True)
            raise

    def _in_place(
        self, func: Callable[..., Any], args: tuple[Any, ...], kwargs: Mapping[str, Any]
    ) -> Any:
        target, op = args[0], self._op(func, args, kwargs)
        base = _base(target)
        for value in self._views.pop(id(base), ()):
            value.tensor = value.tensor.clone()
        result = self._attempt(func, args, kwargs)
        if op:
            if changed := self._changed(op, [target]):
                target.copy_(changed[0])
            if base is not target and id(base) in self._values:
                op.inputs.append(self.value(base))
            self._finish(op, [target] if base is target else [target, base])
        else:
            self._values.pop(id(target), None)
        return result

    def _open(
        self, func: Callable[..., Any], args: tuple[Any, ...], kwargs: Mapping[str, Any]
    ) -> Tensor:
        """Unless an edit changes something inside it, the pass goes on with torch's own result."""
        real: Tensor = self._attempt(func, args, kwargs)
        if not (op := self._op(func, args, kwargs)):
            return real
        if real.ndim < 3:
            self._finish(op, [real])
            return real
        inside, changes = fused.SPELLED_OUT[func](*args, **kwargs), self._changes
        self._inside = op.site
        with self:
            ours = inside()
        self._inside = None
        if changes < self._changes:
            return ours
        self.value(ours).tensor = real
        self._note(real, self.value(ours))
        return real

    def _op(
        self,
        func: Callable[..., Any],
        args: tuple[Any, ...],
        kwargs: Mapping[str, Any],
        always: bool = False,
    ) -> Op | None:
        stack = self._stacks.at(sys._getframe(2))
        calls = stack.key + (func is Tensor.detach)
        site = self._latest = calls, self._counts[calls]
        self._counts[calls] += 1
        self.ran.add(site)
        if not (always or self._wanted is None or site in self._wanted):
            return None
        inputs: list[Value] = []

        def operand(tensor: Tensor) -> Value:
            inputs.append(self.value(tensor))
            return inputs[-1]

        args, named = _mapped((args, dict(kwargs)), Tensor, operand)
        inputs = [each for each in inputs if each.tensor.numel()] or inputs
        return Op(site, len(self.ran), func, args, named, inputs, stack, self._inside)

    def _changed(self, op: Op, results: list[Tensor]) -> list[Tensor] | None:
        changed = self._change(op.site, results)
        self._changes += changed is not None
        return changed

    def _finish(self, op: Op, results: list[Tensor]) -> None:
        looped = op.site[1] > 0 and op.func is not Tensor.detach
        looped |= len(op.inputs) == 1 and op.inputs[0].looped
        op.outputs = [Value(tensor, op, looped=looped) for tensor in results]
        for tensor, value in zip(results, op.outputs, strict=True):
            self._note(tensor, value)
        self.ops[op.site] = op
        try:
            self._after(op)
        except Exception as error:
            raise Interrupted from error

    def _note(self, tensor: Tensor, value: Value) -> None:
        self._values[id(tensor)] = tensor, value
        self._views[id(_base(tensor))].append(value)


def tensors_in(result: object) -> Iterator[Tensor]:
    if isinstance(result, Tensor):
        yield result
    elif isinstance(result, tuple | list):
        yield from (each for each in result if isinstance(each, Tensor))


def _base(tensor: Tensor) -> Tensor:
    return tensor if tensor._base is None else tensor._base


def _overwrites(func: Callable[..., Any], kwargs: Mapping[str, Any]) -> bool:
    name = func.__name__
    by_name = name.endswith("_") and not name.endswith("__")
    return by_name or name in ("__setitem__", "__ior__", "__iand__") or bool(kwargs.get("inplace"))


def _mapped[T](tree: Any, kind: type[T], change: Callable[[T], Any]) -> Any:
    """Torch's own `tree_map` takes longer than most operations do."""
    if isinstance(tree, kind):
        return change(tree)
    if type(tree) in _SEQUENCES:
        return type(tree)([_mapped(each, kind, change) for each in tree])
    if type(tree) is dict:
        return {key: _mapped(each, kind, change) for key, each in tree.items()}
    return tree
