"""The stack of calls behind each operation. Only frames that are new since the last are read."""

from collections.abc import Iterator
from types import CodeType, FrameType
from typing import NamedTuple

from torch import nn

from gptwalk.model.base.places import Instruction

_MODULE_CALL = nn.Module._call_impl.__code__


class Stack(NamedTuple):
    key: int = 0  # the same in every pass, for the same calls in the same modules
    top: Instruction | None = None
    below: Stack | None = None

    def instructions(self) -> Iterator[Instruction]:
        """The innermost first."""
        stack: Stack | None = self
        while stack and stack.top:
            yield stack.top
            stack = stack.below


class Stacks:
    def __init__(self, root: CodeType) -> None:
        """Stacks end at a frame that runs `root`, and leave out this package's own frames."""
        self._root = root
        self._under: dict[FrameType, Stack] = {}  # the outermost first

    def at(self, frame: FrameType) -> Stack:
        known, new = self._under, []
        while frame.f_globals.get("__package__") == __package__ and frame.f_code is not self._root:
            frame = frame.f_back or frame
        while frame not in known and frame.f_code is not self._root and frame.f_back:
            new.append(frame)
            frame = frame.f_back
        while known and next(reversed(known)) is not frame:
            known.popitem()
        stack = _with(known.get(frame, Stack()), frame)
        for frame in reversed(new):
            known[frame] = stack
            stack = _with(stack, frame)
        return stack

    def clear(self) -> None:
        self._under.clear()


def _with(stack: Stack, frame: FrameType) -> Stack:
    code = frame.f_code
    if code is _MODULE_CALL:
        return stack._replace(key=hash((stack.key, id(frame.f_locals["self"]))))
    if frame.f_globals.get("__package__") == __package__:
        return stack
    return Stack(hash((stack.key, id(code), frame.f_lasti)), (code, frame.f_lasti), stack)
