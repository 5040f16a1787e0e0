"""Writing under edits. They live in the hooks, so the engine and its cache cannot run them."""

from dataclasses import replace

import torch
from torch import Tensor

from gptwalk.model.parts.kv_cache import KVCache
from gptwalk.model.tracing.forward_pass import ForwardPass
from gptwalk.model.tracing.listed_pass import ListedPass
from gptwalk.model.tracing.listed_program import ListedProgram
from gptwalk.model.tracing.recorder import Recorder
from gptwalk.model.tracing.tables import LOGITS

_PAST = "keys and values"
_SPARE = 64  # positions of room for the tokens to come


@torch.inference_mode()
def last_logits(forward: ForwardPass) -> Tensor:
    """(1, V). If the last call was for this window less its last token, only that token is run."""
    if not isinstance(forward, ListedPass):
        return forward.only([LOGITS])[LOGITS][0, -1:]
    kept = forward.cache.take(replace(forward, window=forward.window[:-1]).key(_PAST))
    if kept is None and forward.has_run:
        return forward.value(LOGITS)
    edits, length, first = forward.edits, len(forward.window), 0
    if kept is not None:
        # A patch, or an edit of given rows, touches only tokens that are in the KV cache already.
        edits = tuple(edit for edit in edits if edit.row is None and edit.op != "patch")
        first = length - 1
    memory = _with_room(forward.program, kept[_PAST] if kept else None, length)
    recorder = Recorder(
        forward.program, edits, {LOGITS}, range(forward.program.layers), None,
        forward.pause, forward.borrow, KVCache(memory, [first], length - first),
    )  # fmt: skip
    ids, positions = forward.model.inputs(forward.window)
    logits = recorder.run(ids[:, first:], positions[:, first:], slice(-1, None))[LOGITS][0]
    # The cache is no use once the window slides, or if an edit lets tokens see later ones.
    if length < forward.model.context and not any(edit.reads_ahead for edit in edits):
        forward.remember(_PAST, lambda: {_PAST: memory})
    return logits


def _with_room(program: ListedProgram, old: Tensor | None, length: int) -> Tensor:
    if old is not None and old.shape[4] >= length:
        return old
    memory = program.kv_memory(1, length + _SPARE)
    if old is not None:
        memory[..., : old.shape[4], :] = old
    return memory
