"""The source of a recorded model: which lines to show, and what they call each value."""

import ast
import inspect
import linecache
import traceback
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path

import torch
from torch import nn

from gptwalk.model import fused
from gptwalk.model.base.places import Instruction, Place, is_users, place_of, short_name
from gptwalk.model.recording.tape import Op, Value

_TORCH = Path(torch.__file__).parent
_LONGEST_NAME = 24
_Definition = ast.FunctionDef | ast.ClassDef


class Sources:
    def __init__(
        self, module: nn.Module, texts: Mapping[str, str] | None = None, folder: Path | None = None
    ) -> None:
        """`texts` holds files as they were when they ran. Any other is read when first needed."""
        self._texts, self._folder = dict(texts or {}), folder or Path.cwd()
        forwards = (inspect.unwrap(type(each).forward) for each in module.modules())
        files = {each.__code__.co_filename for each in forwards if inspect.isfunction(each)}
        # Of a library, only the files that hold the model's own layers are shown.
        self._shown = {fused.__file__, *(f for f in files if _TORCH not in Path(f).parents)}
        weights = (*module.named_parameters(), *module.named_buffers())
        self._weights = {id(each): ".".join(name.split(".")[-2:]) for name, each in weights}
        self._nodes, self.lines = cache(self._parse), cache(self._read)

    def name(self, file: str) -> str:
        return short_name(file, self._folder)

    def _read(self, file: str) -> list[str]:
        return (self._texts.get(file) or "".join(linecache.getlines(file))).split("\n")

    def places(self, stack: Iterable[Instruction]) -> list[Place]:
        """Those that are shown, the innermost first."""
        return [
            place_of(code, offset)
            for code, offset in stack
            if code.co_filename in self._shown or is_users(code.co_filename)
        ]

    def calls(self, op: Op) -> list[Place]:
        """The expression that ran `op`, and those that wait for it."""
        return self.places(op.stack) or [place_of(*op.stack[0])]

    def blame(self, op: Op) -> Place:
        """Inside a fused call, that call."""
        return next(each for each in self.calls(op) if each.file != fused.__file__)

    def place_of_error(self, error: BaseException) -> Place | None:
        stack, at = [], error.__traceback__
        while at:
            stack.append((at.tb_frame.f_code, at.tb_lasti))
            at = at.tb_next
        traceback.clear_frames(error.__traceback__)
        return next(iter(self.places(reversed(stack))), None)

    def name_of(self, value: Value) -> str:
        """The variable that it is assigned to, or else the expression that made it."""
        if not (op := value.op) or not op.stack:
            is_ids = not value.tensor.is_floating_point()
            return self._weights.get(id(value.tensor), "ids" if is_ids else "a tensor")
        if op.name == "detach":
            return self.name_of(op.inputs[0])
        for place in self.calls(op):
            node = self._nodes(place.file).get(place[1:])
            if isinstance(node, ast.Assign | ast.AugAssign):
                target = node.targets[0] if isinstance(node, ast.Assign) else node.target
                parts = target.elts if isinstance(target, ast.Tuple) else [target]
                return _shortened(ast.unparse(parts[min(value.part, len(parts) - 1)]))
            if not isinstance(node, ast.Return):
                return _shortened(ast.unparse(node)) if node else op.name
        return "result"

    def code_of(self, place: Place) -> str:
        node = self._nodes(place.file).get(place[1:])
        if isinstance(node, ast.Assign | ast.Return):
            node = node.value
        return ast.unparse(node) if node else ""

    def around(self, place: Place) -> list[int]:
        """The numbers of the lines to show with `place`: its class or, in a library, its function.

        The rest of a file stays private, since exports carry what is shown.
        """
        holders = [
            node
            for node in self._nodes(place.file).values()
            if isinstance(node, _Definition) and node.lineno <= place.line <= (node.end_lineno or 0)
        ]
        classes = [node for node in holders if isinstance(node, ast.ClassDef)]
        if not holders:
            return [*range(place.line, max(place.line, place.last_line) + 1)]
        if classes and is_users(place.file):
            return [*range(classes[-1].lineno, (classes[-1].end_lineno or 0) + 1)]
        function = holders[-1]
        shown = [*range(function.lineno, (function.end_lineno or 0) + 1)]
        if ast.get_docstring(function):
            said = function.body[0]
            shown = [n for n in shown if not said.lineno <= n <= (said.end_lineno or 0)]
        return [*(node.lineno for node in classes[-1:]), *shown]

    def _parse(self, file: str) -> dict[tuple[int | None, ...], ast.AST]:
        """Each expression by its span. An assignment or a `return` stands for its value."""
        try:
            nodes = [*ast.walk(ast.parse("\n".join(self.lines(file))))]
        except SyntaxError:  # a notebook's cell may hold commands
            return {}
        found: dict[tuple[int | None, ...], ast.AST] = {}
        for node in nodes:
            spanned = node.value if isinstance(node, ast.Assign | ast.Return) else node
            if isinstance(spanned, ast.expr | ast.AugAssign | _Definition):
                span = spanned.lineno, spanned.col_offset
                found.setdefault((*span, spanned.end_lineno, spanned.end_col_offset), node)
        return found


def _shortened(code: str) -> str:
    code = code.replace("self.", "")
    return code if len(code) <= _LONGEST_NAME else f"{code[: _LONGEST_NAME - 1]}…"
