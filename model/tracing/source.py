"""A function's source, read once, and the same source compiled with a hook after each line."""

import ast
import copy
import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Assignment:
    """One name that a line assigns. `q, k, v = ...` is three of these.

    A line that only calls something is one too, and its variable is "".
    """

    line: int
    variable: str
    part: int  # its place among the line's targets
    reads: tuple[str, ...]  # the names on the right, in order
    callee: str | None  # such as "block.mlp_up", when the right side is a call
    in_loop: bool


class SourceCode:
    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        path = Path(inspect.getfile(function))
        text = path.read_text(encoding="utf-8")
        self._text = text.splitlines()
        self._tree = next(
            node
            for node in ast.walk(ast.parse(text))
            if isinstance(node, ast.FunctionDef) and node.lineno == function.__code__.co_firstlineno
        )
        self.name = function.__name__
        self.file = function.__module__.removeprefix("gptwalk.").replace(".", "/") + ".py"
        self.assignments = tuple(_assignments(self._tree.body, in_loop=False))

    def lines(self) -> dict[int, str]:
        """The text by line number, without annotations, the docstring or arguments' defaults."""
        tree = self._tree
        names = ", ".join(argument.arg for argument in tree.args.args)
        statements = tree.body[1 if ast.get_docstring(tree) else 0 :]
        first = next(each for each in statements if not _fills_default(each)).lineno
        body = range(first, (tree.end_lineno or first) + 1)
        return {
            tree.lineno: f"def {tree.name}({names}):",
            **{number: self._text[number - 1][tree.col_offset :] for number in body},
        }

    def hooked(
        self, labels: Mapping[tuple[int, str], str], rebound: Sequence[str]
    ) -> Callable[..., Callable[..., Any]]:
        """Compile the function with `x = hook(label, x)` after each labelled (line, variable).

        Returns `bind(hook, each, *replacements)`, which gives a fresh function every time, so
        callers on different threads never meet. Loops run over `each(items)`, and the global
        names in `rebound` stand for the replacements.
        """
        function = _Hooker(labels).visit(copy.deepcopy(self._tree))
        parameters = ", ".join(["__hook", "__each", *rebound])
        module = ast.parse(f"def bind({parameters}): return {self.name}")
        binder = module.body[0]
        assert isinstance(binder, ast.FunctionDef)
        _relocate(binder, function)
        binder.body.insert(0, function)
        scope: dict[str, Callable[..., Callable[..., Any]]] = {}
        code = compile(module, inspect.getfile(self._function), "exec")
        exec(code, self._function.__globals__, scope)
        return scope["bind"]


class _Hooker(ast.NodeTransformer):
    def __init__(self, labels: Mapping[tuple[int, str], str]) -> None:
        self.labels = labels

    def visit_Assign(self, node: ast.Assign) -> list[ast.stmt]:
        calls = [
            ast.parse(f"{name} = __hook({self.labels[node.lineno, name]!r}, {name})").body[0]
            for name in _names(node.targets[0])
            if (node.lineno, name) in self.labels
        ]
        for call in calls:
            _relocate(call, node)
        return [node, *calls]

    def visit_Expr(self, node: ast.Expr) -> list[ast.stmt]:
        if (node.lineno, "") not in self.labels:
            return [node]
        call = ast.parse(f"__hook({self.labels[node.lineno, '']!r}, None)").body[0]
        _relocate(call, node)
        return [node, call]

    def visit_For(self, node: ast.For) -> ast.AST:
        each = ast.copy_location(ast.Name("__each", ast.Load()), node.iter)
        node.iter = ast.copy_location(ast.Call(each, [node.iter], []), node.iter)
        return self.generic_visit(node)


def _fills_default(node: ast.stmt) -> bool:
    """Such as `if positions is None:`, which a trace never enters, since it passes everything."""
    return isinstance(node, ast.If) and ast.unparse(node.test).endswith(" is None")


def _relocate(new: ast.AST, old: ast.AST) -> None:
    """Tracebacks and coverage then point at the real line."""
    for node in ast.walk(new):
        ast.copy_location(node, old)


def _names(expression: ast.expr) -> list[str]:
    found = [node for node in ast.walk(expression) if isinstance(node, ast.Name)]
    return [node.id for node in sorted(found, key=lambda node: node.col_offset)]


def _assignments(body: list[ast.stmt], in_loop: bool) -> Iterator[Assignment]:
    for node in body:
        if isinstance(node, ast.For):
            yield from _assignments(node.body, in_loop=True)
        elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
            reads = tuple(_names(node.value))
            yield Assignment(node.lineno, "", 0, reads, ast.unparse(node.value.func), in_loop)
        elif isinstance(node, ast.Assign):
            callee = ast.unparse(node.value.func) if isinstance(node.value, ast.Call) else None
            reads = tuple(_names(node.value))
            for part, variable in enumerate(_names(node.targets[0])):
                yield Assignment(node.lineno, variable, part, reads, callee, in_loop)
