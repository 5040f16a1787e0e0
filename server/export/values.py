"""A pass's tensors, and enough of each row's arithmetic for the page to explain its cells."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from gptwalk.model.analysis.arithmetic import Arithmetic, Operand, explain
from gptwalk.model.text.pieces import piece
from gptwalk.model.tracing.listing import HookPoint
from gptwalk.model.tracing.tracer import Trace
from gptwalk.server.export.bundle import Bundle

_WIDEST = 2**14  # columns. GPT-2's logits alone would be a quarter of its export.


def is_kept(trace: Trace, step: str) -> bool:
    program = trace.program
    has_columns = program.steps[step].step.has_columns
    return has_columns and program.columns(step, len(trace.forward.window)) <= _WIDEST


def add_point(
    bundle: Bundle,
    trace: Trace,
    point: HookPoint,
    selected: tuple[int, int],
    one_head: bool = False,
) -> dict[str, Any]:
    """`selected` is the head and the row whose arithmetic is kept in full."""
    step, kept = trace.program.steps[point.step].step, is_kept(trace, point.step)
    heads: list[int | None] = [*range(trace.program.heads)] if step.has_heads else [None]
    heads = [selected[0]] if one_head and step.has_heads else heads
    height, width = trace.size(*point, heads[0])
    follows = _follows(trace, point, heads[0], height - 1) if width > 1 else {}

    def cell(head: int | None, row: int) -> dict[str, Any]:
        # A column of weights for every row would be larger than all the rest.
        spelled_out = (
            follows is not None
            or point.layer is None
            or selected == (selected[0] if head is None else head, row)
        )
        found = explain(trace, *point, head, row, None, spelled_out)
        token = (
            piece(trace.forward.model.tokenizer, found.col) if step.axis == "vocabulary" else None
        )
        return {
            **vars(found),
            "operands": {
                name: _operand(bundle, trace, each) for name, each in found.operands.items()
            },
            "value": None if kept else found.value,
            "absent": not spelled_out,
            "token": token,
        }

    pieces = _pieces(trace, point, heads) if kept else []
    return {
        "values": [bundle.add_floats(each) for each in pieces],
        "size": [sum(map(len, pieces)), *pieces[0].shape[1:]] if pieces else None,
        "shape": trace.shape(point),
        "follows": follows,
        "head": heads[0] if one_head else None,  # if it holds no others
        "cells": bundle.add_json([[cell(head, row) for row in range(height)] for head in heads]),
    }


def _pieces(trace: Trace, point: HookPoint, heads: list[int | None]) -> Sequence[Tensor]:
    """Each (heads, rows, columns). qkv is cut as q, k and v are, so its bytes are kept once."""
    values = torch.stack([trace.tensor(*point, head) for head in heads])
    if (trace.program.steps[point.step].step.axis, trace.program.kind(point)) != ("qkv", "linear"):
        return [values]
    counts = trace.program.head_counts
    return torch.unflatten(values[0], 1, (sum(counts), -1)).transpose(0, 1).split_with_sizes(counts)


def _operand(bundle: Bundle, trace: Trace, operand: Operand) -> dict[str, Any]:
    """What another line made is read from that line's tensor, and not kept twice."""
    if operand.origin and is_kept(trace, operand.origin.step):
        return {"origin": operand.origin}
    if len(operand.values) > 1:
        return {"origin": operand.origin, "part": bundle.add_floats(torch.tensor(operand.values))}
    return vars(operand)


def _follows(trace: Trace, point: HookPoint, head: int | None, row: int) -> dict[str, str] | None:
    """For each operand that moves with the cell's column, whether its row or its column does.

    None if a row's other cells need operands of their own, such as other weights.
    """
    step = trace.program.steps[point.step].step
    if step.axis == "vocabulary" or any(edit.touches(point) for edit in trace.forward.edits):
        return None
    cells: list[Arithmetic] = [explain(trace, *point, head, row, col) for col in (0, 1)]
    follows: dict[str, str] = {}
    for name, first in cells[0].operands.items():
        second = cells[1].operands[name]
        if first.origin and second.origin:
            moved = {k: (v, vars(second.origin)[k]) for k, v in vars(first.origin).items()}
            moved = {key: pair for key, pair in moved.items() if pair[0] != pair[1]}
            if any(pair != (0, 1) for pair in moved.values()):
                return None
            follows |= dict.fromkeys([name], *moved) if moved else {}
        elif first.values != second.values:
            return None
    return follows
