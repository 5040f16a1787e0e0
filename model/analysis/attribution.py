"""What each part of the network adds directly to one logit, or to the gap between two.

The stream is a sum of updates. With the final norm's spread held at its real value, the way
from the stream to a logit is linear, so the logit is a sum too. A norm that levels the stream
itself is held in the same way, and each earlier update goes through it.
"""

from dataclasses import dataclass

import torch
from torch import Tensor

from gptwalk.model.analysis.parameters import has_plain_ending, levelling, parameters_of
from gptwalk.model.base.errors import UserError
from gptwalk.model.tracing.forward_pass import ForwardPass
from gptwalk.model.tracing.listing import HookPoint
from gptwalk.model.tracing.tables import LOGITS


@dataclass(frozen=True)
class Part:
    step: str
    layer: int | None
    head: int | None
    value: float


@dataclass(frozen=True)
class Attribution:
    whole: float  # as the pass computed it
    parts: list[Part]  # the embeddings, then each block's heads and its MLP
    biases: float  # of attention's output, the norms and the logits
    edits: float | None  # what edits wrote into the stream themselves


def attribute(forward: ForwardPass, row: int, token: int, rival: int | None) -> Attribution:
    program = forward.program
    final = program.at("final norm")
    updates = {program.kind(program.if_any("attention update", n)) for n in range(program.layers)}
    if program.stream is None or updates != {"linear"} or not has_plain_ending(program):
        raise UserError(
            "Attribution needs logits that are a plain sum of what each head and MLP adds, and "
            "this model's are not. The lens and patching work on it.",
            code="cannot_attribute",
        )
    if any(edit.step in (final.step, LOGITS.step) for edit in forward.edits):
        raise UserError(
            "Attribution reads the stream through the last two lines, and an edit replaces one.",
            param="edits",
        )

    def is_bias(part: Part) -> bool:
        """`_updates` lists a bias under the step that adds it."""
        step = program.steps[part.step].step
        return step.kind == "norm" or step.role == "attention update"

    def gap(values: Tensor) -> Tensor:
        return values[token] - (0 if rival is None else values[rival])

    norm, output = parameters_of(program, final), parameters_of(program, LOGITS)
    stream = forward.value(program.boundaries[-1])[row].double()
    direction = gap(output.weight).cpu().double()
    mean, spread = levelling(program.module(final), stream)
    reader = direction * norm.weight.cpu() / spread
    if mean is not None:
        reader -= reader.mean()  # the same as centring every update
    written = forward.remember(("updates", row), lambda: _updates(forward, row))
    parts = [Part(*key, float(update.double() @ reader)) for key, update in written.items()]
    biases = sum(part.value for part in parts if is_bias(part))
    biases += 0.0 if norm.bias is None else float(norm.bias.cpu().double() @ direction)
    biases += 0.0 if output.bias is None else float(gap(output.bias))
    edits = float((stream - torch.stack([*written.values()]).sum(0)) @ reader)
    return Attribution(
        whole=float(gap(forward.logits(slice(row, row + 1))[0])),
        parts=[part for part in parts if not is_bias(part)],
        biases=biases,
        edits=edits if forward.edits else None,
    )


_Key = tuple[str, int | None, int | None]  # step, layer, head


def _updates(forward: ForwardPass, row: int) -> dict[_Key, Tensor]:
    """Each vector that is added to the stream at `row`. Those that an edit cuts off are 0."""
    program = forward.program
    first = program.boundaries[0]
    found = {} if program.steps[first.step].step.kind == "add" else _split(forward, first, row)
    entered = found  # the parts as they entered the block
    for point in program.stream or ():
        inputs, before = program.inputs[point], found
        added: dict[_Key, Tensor] = {}
        if program.kind(point) == "norm":
            found = _levelled(forward, point, row, found)
        else:
            for addend in inputs if point.layer is None else inputs[1:]:
                added |= _split(forward, addend, row)
            found = found | added
        for edit in forward.edits:
            if edit.touches(point, row=row) and edit.op != "set":
                kept = {"drop_residual": added, "skip_block": entered, "skip": before}
                found = {k: kept.get(edit.op, {}).get(k, each * 0) for k, each in found.items()}
        if point in program.boundaries:
            entered = found
    return found


def _levelled(
    forward: ForwardPass, point: HookPoint, row: int, parts: dict[_Key, Tensor]
) -> dict[_Key, Tensor]:
    """Each part after a norm of their sum, and that norm's bias."""
    program, learned = forward.program, parameters_of(forward.program, point)
    mean, spread = levelling(program.module(point), forward.value(program.inputs[point][0])[row])
    gain = learned.weight.cpu() / spread
    found = {key: gain * (v if mean is None else v - v.mean()) for key, v in parts.items()}
    return found if learned.bias is None else found | {(*point, None): learned.bias.cpu()}


def _split(forward: ForwardPass, point: HookPoint, row: int) -> dict[_Key, Tensor]:
    """One addend. Attention's comes apart into its heads, and its bias."""
    if forward.program.role(point.step) != "attention update":
        return {(*point, None): forward.value(point)[row].clone()}
    learned, [blend] = parameters_of(forward.program, point), forward.program.inputs[point]
    mixed = forward.value(blend)[:, row]  # (H, D)
    heads = torch.einsum("chd,hd->hc", learned.weight.cpu().unflatten(1, mixed.shape), mixed)
    bias = torch.zeros_like(heads[0]) if learned.bias is None else learned.bias.cpu()
    found: dict[_Key, Tensor] = {(*blend, head): each for head, each in enumerate(heads)}
    found[(*point, None)] = bias
    if any(edit.touches(point, row=row) and edit.op != "set" for edit in forward.edits):
        return {key: torch.zeros_like(each) for key, each in found.items()}
    return found
