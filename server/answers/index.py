"""Every question that has one reply, by its path under /api."""

from collections.abc import Callable
from typing import Any

from gptwalk.server.answers import (
    figures,
    lessons,
    meaning,
    operations,
    tracing,
    training,
    weights,
    why,
)
from gptwalk.server.hosting.registry import Served
from gptwalk.server.schemas.base import Reply
from gptwalk.server.schemas.tensors import TensorReply

# Its annotations give the schemas of the request and the reply.
Answer = Callable[[Any, Served], Reply | TensorReply]

ANSWERS: dict[str, Answer] = {
    "trace": tracing.outlined,
    "tensor": tracing.tensor,
    "cell": tracing.cell,
    "operation": operations.operation,
    "predictions": tracing.predicted,
    "heads": tracing.thumbnails,
    "attended": tracing.attended,
    "flow": meaning.sent,
    "map": meaning.whole_map,
    "backflow": meaning.backward_map,
    "meaning": meaning.update_in_words,
    "tally": meaning.tallied,
    "weights": weights.weights,
    "neighbours": weights.neighbours,
    "effect": why.edits_effect,
    "lens": why.logit_lens,
    "attribution": why.attribution,
    "kinds": why.kinds,
    "figure": figures.figure,
    "lesson": lessons.lesson,
    "training/step": training.step,
}
