"""A model's listings and steps as the page shows them. They are the same for every prompt."""

from dataclasses import dataclass
from functools import lru_cache

from pygments.lexers.python import PythonLexer
from pygments.token import Comment, Keyword, Name, Number, is_token_subtype
from torch import nn

from gptwalk.model.engine.linears import Product
from gptwalk.model.formats import names
from gptwalk.model.parts.config import LlamaConfig
from gptwalk.model.tracing.listing import Axis, HookPoint, Kind, Placed, Role
from gptwalk.model.tracing.program import Program
from gptwalk.model.tracing.source import SourceCode

_LEXER = PythonLexer(stripnl=False, ensurenl=False)
_STYLES = {
    Keyword: "keyword",
    Name.Builtin.Pseudo: "keyword",
    Name.Function: "function",
    Number: "number",
    Comment: "comment",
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
    role: Role | None
    minor: bool
    has_heads: bool
    listing: str
    line: int
    callers: list[tuple[str, int]]  # (listing, line)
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
    timeline: list[HookPointView]


@lru_cache(maxsize=32)
def listing_view(code: SourceCode) -> ListingView:
    lines = [LineView(number, _spans(text)) for number, text in code.lines().items()]
    return ListingView(code.name, code.file, lines)


def outline(program: Program) -> Outline:
    listings = dict.fromkeys(placed.listing for placed in program.steps.values())
    place = {point: index for index, point in enumerate(program.inputs)}
    return Outline(
        [listing_view(listing.code) for listing in listings],
        [step_view(program, placed) for placed in program.steps.values()],
        [
            HookPointView(*point, [place[each] for each in read])
            for point, read in program.inputs.items()
        ],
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
    point = HookPoint(step.name, 0 if placed.per_block else None)
    if program and (module := program.module(point)) is not None:
        name = (placed.assignment.callee or "").partition(".")[2]
        shapes = {key.split(".")[-1]: tuple(p.shape) for key, p in module.named_parameters()}
        own = "llama" if isinstance(program.network.config, LlamaConfig) else "gpt"
        theirs = [table.get(name) if key == own else None for key, table in _THEIR_NAMES.items()]
        # A faster product stands in for the listing's own nn.Linear.
        kind = nn.Linear if isinstance(module, Product) else type(module)
        view = ModuleView(name, kind.__name__, shapes, *theirs)
    return StepView(
        **vars(step),
        has_heads=step.has_heads,
        listing=placed.listing.code.name,
        line=placed.assignment.line,
        callers=[(listing.code.name, line) for listing, line in placed.callers],
        module=view,
    )
