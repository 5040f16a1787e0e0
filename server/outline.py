"""A model's listings and steps as the page shows them. They are the same for every prompt."""

from dataclasses import dataclass
from functools import lru_cache

from pygments.lexers.python import PythonLexer
from pygments.token import Keyword, Name, Number, is_token_subtype

from gptwalk.model.config import LlamaConfig
from gptwalk.model.formats import names
from gptwalk.model.tracing.listing import Axis, Kind, Placed
from gptwalk.model.tracing.program import Program, Site
from gptwalk.model.tracing.source import Source

_LEXER = PythonLexer(stripnl=False, ensurenl=False)
_STYLES = {
    Keyword: "keyword",
    Name.Builtin.Pseudo: "keyword",
    Name.Function: "function",
    Number: "number",
    Name: "name",
}
_THEIR_NAMES = {
    architecture: {ours.removesuffix(".linear"): theirs for ours, theirs in table.items()}
    for architecture, table in (("gpt", names.GPT2), ("llama", names.LLAMA))
}


@dataclass(frozen=True)
class LineView:
    number: int
    spans: list[tuple[str, str]]  # (style, text); the texts join to make the line


@dataclass(frozen=True)
class ListingView:
    name: str
    file: str
    lines: list[LineView]


@dataclass(frozen=True)
class ModuleView:
    name: str
    type: str
    shapes: dict[str, tuple[int, ...]]
    gpt2_name: str | None  # nanoGPT uses the same names
    llama_name: str | None  # in Hugging Face's files


@dataclass(frozen=True)
class StepView:
    name: str
    variable: str
    kind: Kind
    axis: Axis
    headline: str
    label: str
    has_heads: bool
    listing: str
    line: int
    callers: list[tuple[str, int]]  # (listing, line)
    module: ModuleView | None


@dataclass(frozen=True)
class Moment:
    step: str
    layer: int | None
    inputs: list[int]  # places in the timeline


@dataclass(frozen=True)
class Outline:
    listings: list[ListingView]
    steps: list[StepView]
    timeline: list[Moment]


@lru_cache(maxsize=32)
def source_view(source: Source) -> ListingView:
    lines = [LineView(number, _spans(text)) for number, text in source.lines().items()]
    return ListingView(source.name, source.file, lines)


def outline(program: Program) -> Outline:
    listings = dict.fromkeys(placed.listing for placed in program.steps.values())
    place = {site: index for index, site in enumerate(program.inputs)}
    return Outline(
        [source_view(listing.source) for listing in listings],
        [step_view(program, placed) for placed in program.steps.values()],
        [Moment(*site, [place[each] for each in read]) for site, read in program.inputs.items()],
    )


def _spans(line: str) -> list[tuple[str, str]]:
    return [
        (
            next((style for kind, style in _STYLES.items() if is_token_subtype(token, kind)), ""),
            text,
        )
        for token, text in _LEXER.get_tokens(line)
    ]


def step_view(program: Program | None, placed: Placed) -> StepView:
    """`program` is the network's pass, if the step belongs to one."""
    step, view = placed.step, None
    site = Site(step.name, 0 if placed.per_block else None)
    if program and (module := program.module(site)) is not None:
        name = (placed.assignment.callee or "").partition(".")[2]
        shapes = {key.split(".")[-1]: tuple(p.shape) for key, p in module.named_parameters()}
        own = "llama" if isinstance(program.network.config, LlamaConfig) else "gpt"
        theirs = [table.get(name) if key == own else None for key, table in _THEIR_NAMES.items()]
        view = ModuleView(name, type(module).__name__, shapes, *theirs)
    return StepView(
        **vars(step),
        has_heads=step.has_heads,
        listing=placed.listing.source.name,
        line=placed.assignment.line,
        callers=[(listing.source.name, line) for listing, line in placed.callers],
        module=view,
    )
