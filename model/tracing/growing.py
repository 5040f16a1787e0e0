"""Writing under edits. They live in the hooks, so the engine and its cache cannot run them."""

from dataclasses import dataclass, replace

import torch
from torch import Tensor

from gptwalk.model.attention import BlockLike
from gptwalk.model.tracing.forward_pass import LOGITS, ForwardPass
from gptwalk.model.tracing.recorder import Recorder

_PAST = "keys and values"


def last_logits(forward: ForwardPass) -> Tensor:
    """(1, V). If the last call was for this window less its last token, only that token is run."""
    past = forward.store.take(replace(forward, window=forward.window[:-1]).key(_PAST))
    if past is None and forward.has_run:
        return forward.value(LOGITS)
    edits, first = forward.edits, 0
    if past is not None:
        # An edit of given rows, or a patch, lies wholly in the tokens that have been read.
        edits = tuple(edit for edit in edits if edit.row is None and edit.op != "patch")
        first = len(forward.window) - 1
    recorder = _Remembering(
        forward.program, edits, {LOGITS}, range(forward.program.layers), None,
        forward.pause, forward.borrow, past=dict(past or {}),
    )  # fmt: skip
    ids, positions = forward.model.inputs(forward.window)
    logits = recorder.run(ids[:, first:], positions[:, first:], slice(-1, None))[LOGITS][0]
    # A full window slides next, and a token that sees ahead changes when the text grows.
    if len(forward.window) < forward.model.context and not any(e.reads_ahead for e in edits):
        forward.remember(_PAST, lambda: recorder.past)
    return logits


@dataclass(kw_only=True)
class _Remembering(Recorder):
    past: dict[tuple[str, int], Tensor]

    def _attend(self, block: BlockLike, q: Tensor, k: Tensor, v: Tensor) -> Tensor:
        for name, new in (("k", k), ("v", v)):
            old = self.past.get((name, block.index), new[:, :, :0])
            self.past[name, block.index] = torch.cat([old, new], dim=2)
        return super()._attend(block, q, self.past["k", block.index], self.past["v", block.index])
