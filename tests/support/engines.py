"""Driving an engine one step at a time."""

from gptwalk.model.engine.cache import Cache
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


def slot_bytes(model):
    return Cache(model, budget=0).bytes
