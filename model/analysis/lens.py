"""The logit lens: what the model would predict if the stream went straight to the end."""

from dataclasses import dataclass

import torch
from torch import Tensor

from gptwalk.model.analysis.predictions import Guess
from gptwalk.model.text.pieces import piece
from gptwalk.model.tracing.forward_pass import ForwardPass

_ROWS_AT_ONCE = 128


@dataclass(frozen=True)
class Standing:
    logit: float
    probability: float
    rank: int  # 1 is the best


def best_by_stage(forward: ForwardPass, rows: slice) -> list[list[Guess]]:
    """For the embeddings and then each block, the best guess at each of `rows`."""

    def compute() -> dict[str, Tensor]:
        streams, parts = _streams(forward, rows), []
        for chunk in streams.flatten(0, 1).split(_ROWS_AT_ONCE):
            forward.pause()
            logits = forward.read_out(chunk)
            top, best = logits.max(1)
            parts.append(torch.stack([best.float(), top, (top - logits.logsumexp(1)).exp()], 1))
        return {"best": torch.cat(parts).unflatten(0, streams.shape[:2])}

    found = forward.remember(("lens", rows.start, rows.stop), compute)["best"].tolist()
    tokenizer = forward.model.tokenizer
    return [[Guess(piece(tokenizer, int(i)), *rest) for i, *rest in stage] for stage in found]


def rise(forward: ForwardPass, row: int, token: int) -> list[Standing]:
    """How one token stands at one position, after the embeddings and after each block."""

    def compute() -> dict[str, Tensor]:
        return {"logits": forward.read_out(_streams(forward, slice(row, row + 1))[:, 0])}

    logits = forward.remember(("rise", row), compute)["logits"]
    own = logits[:, token]
    columns = own, logits.softmax(1)[:, token], (logits > own[:, None]).sum(1) + 1
    return [Standing(*each) for each in zip(*(column.tolist() for column in columns), strict=True)]


def _streams(forward: ForwardPass, rows: slice) -> Tensor:
    return torch.stack([forward.value(end)[rows] for end in forward.program.boundaries])
