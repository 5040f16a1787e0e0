"""The backward pass: the gradient of the prompt's mean loss at every named step.

Autograd follows the same lines that made the values. Our own listings go back one block at a time,
so a long pass holds one block's graph. Foreign code cannot start midway, and holds them all.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from gptwalk.model.base.errors import UserError
from gptwalk.model.tracing.forward_pass import ForwardPass
from gptwalk.model.tracing.listing import HookPoint
from gptwalk.model.tracing.tables import LOGITS

MOST_VALUES = 2**27  # in the blocks of foreign code. Autograd holds about five times as many
_ROWS_AT_ONCE = 128  # of logits
_NO_ROWS = slice(0, 0)
Tensors = dict[HookPoint, Tensor]
_Key = HookPoint | tuple[str, int]


@dataclass(frozen=True)
class Gradients:
    """Reads as a `ForwardPass` does."""

    forward: ForwardPass

    def __post_init__(self) -> None:
        forward, length = self.forward, len(self.forward.window)
        if length < 2:
            raise UserError(
                "A gradient needs a loss, and so a token to read and one to predict. "
                "Type a longer prompt.",
                code="too_little_text",
                param="prompt",
            )
        values_in = forward.program.values_in_blocks
        if not forward.starts_midway and values_in(length) > MOST_VALUES:
            fitting = max(n for n in range(0, length, 8) if values_in(n) <= MOST_VALUES)
            raise UserError(
                f"This model's backward pass takes up to {fitting:,} tokens, and the prompt has "
                f"{length:,}. Shorten it.",
                param="prompt",
            )

    def check(self, point: HookPoint) -> None:
        if not self.forward.program.has_gradient(point) or self.forward.source(point) != point:
            raise UserError(
                f"{point.step} has no gradient here. The named steps from the embeddings to the "
                "logits have one.",
                param="step",
            )

    def value(self, point: HookPoint) -> Tensor:
        if point in (outline := self._outline()):
            return outline[point]
        layer = point.layer
        assert layer is not None
        return self.forward.remember(("gradients", layer), lambda: self._inside(layer))[point]

    @torch.inference_mode(False)
    def logits(self, rows: slice) -> Tensor:
        logits = self.forward.logits(rows).clone().requires_grad_()
        return torch.autograd.grad(self._loss(logits, rows), logits)[0]

    def handed_back(self, layer: int) -> tuple[Tensor, Tensor]:
        """At [i, j]: the length of the gradient that token i hands to token j's keys and values,
        and the head that takes most of it."""
        sent = self.forward.remember("handed back", lambda: self._summarise("handed back"))
        return sent["lengths", layer], sent["heads", layer]

    def of_score(self, score: Callable[[Tensor], Tensor]) -> Tensors:
        """At every step, for a number made from the last row of logits in place of the loss."""
        return self._run(range(self.forward.program.layers), slice(-1, None), LOGITS, score)[1]

    def _loss(self, logits: Tensor, rows: slice) -> Tensor:
        """What `rows` add to the mean. The last token has nothing to predict."""
        window = self.forward.window
        targets = torch.tensor([*window[1:], -100], device=logits.device)[rows]
        known = logits[:, : self.forward.model.tokenizer.size].float()
        return cross_entropy(known, targets, reduction="sum") / (len(window) - 1)

    def _outline(self) -> Mapping[_Key, Tensor]:
        """Of a long pass, only what lies outside the blocks and between them."""
        return self.forward.remember("gradients", lambda: self._summarise("gradients"))

    def _summarise(self, wanted: str) -> dict[_Key, Tensor]:
        """One sweep gives both parts. They are remembered apart, since only the Map needs both."""
        forward, program = self.forward, self.forward.program
        size = program.values_in_blocks(len(forward.window)) * torch.float32.itemsize
        kept: dict[_Key, Tensor] = {}
        sent: dict[_Key, Tensor] = {}
        for layers, values, found in self._sweep():
            for layer in layers:
                sent["lengths", layer], sent["heads", layer] = self._sent(layer, values, found)
            for point, gradient in found.items():
                is_between = point.layer is None or point in program.boundaries
                if is_between or size < forward.whole_below:
                    kept[point] = gradient.cpu()
        parts = {"gradients": kept, "handed back": sent}
        [other] = parts.keys() - {wanted}
        forward.remember(other, lambda: parts[other])
        return parts[wanted]

    def _inside(self, layer: int) -> Tensors:
        if self.forward.starts_midway:
            _, found = self._block(layer, self.value(self.forward.program.boundaries[layer + 1]))
        else:
            [(_, _, found)] = self._sweep()
        return {point: each.cpu() for point, each in found.items() if point.layer == layer}

    def _sweep(self) -> Iterator[tuple[range, Tensors, Tensors]]:
        """From the loss to the embeddings: some blocks, their values, and their gradients."""
        program, length = self.forward.program, len(self.forward.window)
        if not self.forward.starts_midway:
            yield range(program.layers), *self._from_loss(range(program.layers), slice(None))
            return
        found: Tensors = {}
        for start in range(0, length, _ROWS_AT_ONCE):
            rows = slice(start, start + _ROWS_AT_ONCE)
            _, some = self._from_loss(range(program.layers, program.layers), rows)
            found = {point: each + found.get(point, 0) for point, each in some.items()}
        yield range(0), {}, found
        for layer in reversed(range(program.layers)):
            values, found = self._block(layer, found[program.boundaries[layer + 1]])
            yield range(layer, layer + 1), values, found

    def _from_loss(self, layers: range, rows: slice) -> tuple[Tensors, Tensors]:
        return self._run(layers, rows, LOGITS, lambda logits: self._loss(logits, rows))

    def _block(self, layer: int, arriving: Tensor) -> tuple[Tensors, Tensors]:
        """`arriving` is the gradient of the stream that leaves it."""
        end = self.forward.program.boundaries[layer + 1]
        return self._run(
            range(layer, layer + 1), _NO_ROWS, end, lambda x: (x * arriving.to(x, copy=True)).sum()
        )

    @torch.inference_mode(False)
    def _run(
        self, layers: range, rows: slice, end: HookPoint, loss: Callable[[Tensor], Tensor]
    ) -> tuple[Tensors, Tensors]:
        seen: defaultdict[HookPoint, list[Tensor]] = defaultdict(list)

        def watch(point: HookPoint, value: Tensor) -> Tensor:
            if end not in seen:
                value = value if value.requires_grad else value.clone().requires_grad_()
                seen[point].append(value)
            return value

        self.forward.rerun(watch, layers, rows)
        total = loss(seen[end][0][0])
        seen.pop(LOGITS, None)
        parts = [part for each in seen.values() for part in each]
        found = iter(torch.autograd.grad(total, parts, materialize_grads=True) if parts else ())
        heads = self.forward.program.heads
        return (
            {point: joined(each, heads).detach() for point, each in seen.items()},
            {point: joined([next(found) for _ in each], heads) for point, each in seen.items()},
        )

    def _sent(self, layer: int, values: Tensors, found: Tensors) -> tuple[Tensor, Tensor]:
        """A value gets its weight times the blend's gradient, and a key gets the score's gradient
        times the query."""
        program = self.forward.program
        scores, blend = program.at("scores", layer), program.at("blend", layer)
        squares = values[program.at("attention weights", layer)].square()
        squares *= found[blend].square().sum(-1, keepdim=True)
        if (q := values.get(program.inputs[scores][0])) is not None:
            queries = q.square().sum(-1, keepdim=True) * program.scale(layer) ** 2
            squares.addcmul_(found[scores].square(), queries)
        return squares.sum(0).sqrt().cpu(), squares.max(0).indices.short().cpu()


def joined(parts: list[Tensor], heads: int) -> Tensor:
    """What a `Watch` was given for one step, as `ForwardPass.value` gives it."""
    whole = (torch.cat(parts, 1) if parts[1:] else parts[0])[0].float()
    is_shared = whole.ndim == 3 and len(whole) < heads
    return whole.repeat_interleave(heads // len(whole), 0) if is_shared else whole
