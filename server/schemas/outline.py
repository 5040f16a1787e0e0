"""A model's listings and steps as the page shows them."""

from collections import defaultdict
from dataclasses import dataclass
from weakref import WeakKeyDictionary

from torch import nn

from gptwalk.model.base.places import Place
from gptwalk.model.engine.linears import Product
from gptwalk.model.formats import names
from gptwalk.model.parts.config import LlamaConfig
from gptwalk.model.recording.sources import Sources
from gptwalk.model.tracing.forward_pass import ForwardPass
from gptwalk.model.tracing.listing import Axis, HookPoint, Kind, Placed, Role, Scheduled
from gptwalk.model.tracing.program import Program
from gptwalk.model.tracing.recorded_program import RecordedProgram
from gptwalk.server.schemas.listings import Extent, ListingView, excerpt, extent, listing_view

_THEIR_NAMES = {
    architecture: {ours.removesuffix(".linear"): theirs for ours, theirs in table.items()}
    for architecture, table in (("gpt", names.GPT2), ("llama", names.LLAMA))
}


@dataclass(frozen=True)
class ModuleView:
    name: str
    type: str
    shapes: dict[str, tuple[int, ...]]
    gpt2_name: str | None = None  # nanoGPT uses the same names
    llama_name: str | None = None  # in Hugging Face's files


@dataclass(frozen=True)
class PlaceView:
    listing: str
    line: int
    callers: list[tuple[str, int]]  # (listing, line), the outermost first
    extent: Extent | None  # of the expression, in foreign code
    columns: int | None  # if the model's config does not tell


@dataclass(frozen=True)
class StepView(PlaceView):
    name: str
    variable: str
    kind: Kind
    axis: Axis
    headline: str
    label: str
    role: Role | None
    minor: bool
    has_heads: bool
    has_gradient: bool
    module: ModuleView | None


@dataclass(frozen=True)
class HookPointView:
    step: str
    layer: int | None
    inputs: list[int]  # places in the timeline


@dataclass(frozen=True)
class Outline:
    listings: list[ListingView]
    steps: list[StepView]
    elsewhere: dict[str, PlaceView]  # by step and layer, where a block differs from the first


_OUTLINES: WeakKeyDictionary[Program, Outline] = WeakKeyDictionary()


def outline(program: Program) -> Outline:
    """It is the same for every prompt."""
    if program not in _OUTLINES:
        _OUTLINES[program] = _outline(program)
    return _OUTLINES[program]


def timeline(forward: ForwardPass) -> list[HookPointView]:
    place = {point: index for index, point in enumerate(forward.points)}
    inputs = {point: map(forward.source, forward.program.inputs[point]) for point in place}
    return [HookPointView(*point, [place[each] for each in inputs[point]]) for point in place]


def step_view(
    scheduled: Scheduled,
    place: PlaceView | None = None,
    module: ModuleView | None = None,
    has_gradient: bool = False,
) -> StepView:
    if isinstance(scheduled, Placed):
        callers = [(listing.code.name, line) for listing, line in scheduled.callers]
        place = PlaceView(
            scheduled.listing.code.name, scheduled.assignment.line, callers, None, None
        )
    step = scheduled.step
    told = {name: value for name, value in vars(step).items() if name != "in_each_head"}
    return StepView(
        **vars(place), **told, has_heads=step.has_heads, has_gradient=has_gradient, module=module
    )


def place_view(sources: Sources, calls: list[Place], columns: int | None = None) -> PlaceView:
    """`calls` has the innermost first."""
    own, *waiting = calls
    callers = [(sources.name(each.file), each.line) for each in reversed(waiting)]
    spanned = extent(own, sources.lines(own.file))
    return PlaceView(sources.name(own.file), own.line, callers, spanned, columns)


def excerpts(sources: Sources, places: set[Place]) -> list[ListingView]:
    numbers: defaultdict[str, list[int]] = defaultdict(list)
    for place in sorted({Place(each.file, each.line, 0, each.last_line) for each in places}):
        numbers[place.file] += sources.around(place)
    return [excerpt(sources.name(file), sources.lines(file), numbers[file]) for file in numbers]


def _outline(program: Program) -> Outline:
    ours = (each.listing for each in program.steps.values() if isinstance(each, Placed))
    listings = [listing_view(listing.code) for listing in dict.fromkeys(ours)]
    places: dict[HookPoint, PlaceView] = {}
    if isinstance(program, RecordedProgram):
        sources, calls = program.network.sources, {p: program.calls(p) for p in program.spots}
        listings += excerpts(sources, {place for each in calls.values() for place in each})
        for point, spot in program.spots.items():
            is_fixed = spot.found and spot.layout != "square"
            columns = program.columns_of(spot, 0) if is_fixed else None
            places[point] = place_view(sources, calls[point], columns)
    first = {point.step: point for point in reversed(program.inputs)}
    return Outline(
        listings,
        [
            step_view(
                each,
                places.get(first[name]),
                _module_view(program, first[name]),
                program.has_gradient(first[name]),
            )
            for name, each in program.steps.items()
        ],
        {
            f"{point.step} {point.layer}": place
            for point, place in places.items()
            if place != places[first[point.step]]
        },
    )


def _module_view(program: Program, point: HookPoint) -> ModuleView | None:
    placed = program.steps[point.step]
    if (module := program.module(point)) is None:
        return None
    shapes = {key.split(".")[-1]: tuple(p.shape) for key, p in module.named_parameters()}
    # A faster product stands in for the listing's own nn.Linear.
    kind = nn.Linear if isinstance(module, Product) else type(module)
    if not isinstance(placed, Placed):
        return ModuleView(point.step, kind.__name__, shapes)
    name = (placed.assignment.callee or "").partition(".")[2]
    own = "llama" if isinstance(program.config, LlamaConfig) else "gpt"
    theirs = [table.get(name) if key == own else None for key, table in _THEIR_NAMES.items()]
    return ModuleView(name, kind.__name__, shapes, *theirs)
