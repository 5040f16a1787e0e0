"""Driving an engine one step at a time."""

import torch

from gptwalk.model.engine.requests import Request
from gptwalk.model.engine.slots import Slots
from gptwalk.model.sampling import generate


def started(engine, *requests):
    """The job, and the list that its chunks, or its error, will arrive in."""
    arrived = []
    return engine.submit(engine.prepare(requests), arrived.append), arrived


def finish(engine, most_steps=10_000):
    for _ in range(most_steps):
        if not engine.busy:
            return
        engine.step()
    raise AssertionError("The engine never finished.")


def expected_text(model, request):
    whole = generate(model, request.prompt, request.max_tokens, request.settings)
    return whole.removeprefix(model.decode(model.encode(request.prompt)))


def decoded_logits(engine, ids):
    """(T, V), from a pass for each token, as when the engine writes."""
    rows, before = [], engine.tokens_read
    for length in range(1, len(ids) + 1):
        [completion] = engine.prepare([Request(ids[:length], 1)])
        completion.read = lambda logits, read=completion.read: rows.append(logits) or read(logits)
        engine.submit([completion], lambda chunk: None)
        finish(engine)
    assert engine.tokens_read - before == len(ids)
    return torch.cat(rows)


def slot_bytes(model):
    return Slots(model, budget=0).bytes
