"""The figures by name."""

from collections.abc import Callable

from gptwalk.model.base.errors import UserError
from gptwalk.model.lessons import attending, averaging, modern, running
from gptwalk.model.lessons.figure import Bench, Figure

FIGURES: dict[str, Callable[[Bench], Figure]] = {
    "batch": running.batch,
    "averaging": averaging.averaging,
    "product": attending.product,
    "softmax": attending.shares,
    "crossing": attending.crossing,
    "dropout": running.dropping,
    "cache": running.caching,
    "listings": modern.listings,
    "turning": modern.turning,
}


def compute(name: str, bench: Bench) -> Figure:
    if name not in FIGURES:
        raise UserError(f"There is no figure {name!r:.40}. There are {', '.join(FIGURES)}.")
    if not bench.forward.model.listed.blocks:
        raise UserError("This figure needs a model with blocks.", param="model")
    bench.forward.program.at("scores", bench.layer, bench.head)
    return FIGURES[name](bench)
