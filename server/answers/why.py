"""What edits do, and what lies behind a prediction."""

from gptwalk.model.analysis import lens
from gptwalk.model.analysis.attribution import attribute
from gptwalk.model.analysis.effect import effect
from gptwalk.model.analysis.kinds import head_scores
from gptwalk.model.tracing import windows
from gptwalk.server.hosting.examples import example_showing
from gptwalk.server.hosting.registry import Served
from gptwalk.server.schemas import why as schemas
from gptwalk.server.schemas.tensors import check_size
from gptwalk.server.schemas.tracing import TraceAsk
from gptwalk.server.web import limits


def edits_effect(ask: TraceAsk, served: Served) -> schemas.EffectReply:
    """The prediction and the prompt's loss, without the edits and with them."""
    trace = ask.trace(served.tracer)
    return schemas.EffectReply(effect=effect(trace.forward))


def logit_lens(ask: schemas.LensAsk, served: Served) -> schemas.LensReply:
    """The best guess at each stage and each of `rows`, and two tokens' rise at `row`."""
    trace = ask.trace(served.tracer)
    ask.check(trace)
    forward = trace.forward
    rows = windows.span(ask.rows, len(forward.window), "rows")
    check_size(rows.stop - rows.start, trace.program.layers + 1, limits.LENS_CELLS)
    return schemas.LensReply(
        best=lens.best_by_stage(forward, rows),
        token=lens.rise(forward, ask.row, ask.token),
        rival=None if ask.rival is None else lens.rise(forward, ask.row, ask.rival),
    )


def attribution(ask: schemas.RowAsk, served: Served) -> schemas.AttributionReply:
    """What the embeddings, each head and each MLP add to a logit, or to its lead over a rival."""
    trace = ask.trace(served.tracer)
    ask.check(trace)
    found = attribute(trace.forward, ask.row, ask.token, ask.rival)
    return schemas.AttributionReply(attribution=found)


def kinds(ask: schemas.KindsAsk, served: Served) -> schemas.KindsReply:
    """Every head's score as each kind of head, measured on this model."""
    views = {
        kind: schemas.KindView(scores=each.tolist(), example=example_showing(kind, served.model))
        for kind, each in head_scores(served.tracer).items()
    }
    return schemas.KindsReply(kinds=views)
