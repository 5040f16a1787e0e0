"""A talk is a TOML file of scenes. docs/talks.md describes it."""

import tomllib
from typing import Annotated, Literal, Self

import tomli_w
from pydantic import BaseModel, Field, ValidationError, model_validator

from gptwalk.model.base.errors import UserError
from gptwalk.server.schemas.base import Ask, Ids, Text
from gptwalk.server.schemas.tracing import Bounds, EditAsk
from gptwalk.server.web import limits

FORMAT, VERSION = "gptwalk-talk", 1
_SAFE = 2**53 - 1  # the largest whole number that the page holds exactly
_Index = Annotated[int, Field(ge=0, le=_SAFE)]
_Formula = Annotated[str, Field(max_length=limits.FORMULA_LENGTH)]
# The image itself, never a path or an address: a talk is one file, and asks no other host.
_Image = Annotated[str, Field(pattern=r"^data:image/(png|jpeg|webp|gif|svg\+xml);base64,[\w+/=]+$")]


class _Sampling(Ask, frozen=True):
    temperature: float | None = Field(default=None, ge=0, le=2)
    top_k: int | None = Field(default=None, ge=0, le=2**31)
    top_p: float | None = Field(default=None, ge=0, le=1)
    seed: int | None = Field(default=None, ge=-_SAFE, le=_SAFE)


class _Branch(Ask, frozen=True):
    temperature: float
    top_k: int
    top_p: float
    seed: int
    ids: Ids


class Moment(_Sampling, frozen=True):
    """The page's state. What is left out has the page's default."""

    view: Literal["walk", "heads", "write", "why", "train", "figure", "slide"] | None = None
    detail: Literal["map", "idea", "numbers"] | None = None
    backward: bool | None = None
    hide: list[Literal["tokens", "sentence", "code", "arithmetic"]] | None = None
    model: str | None = None
    prompt: Text | None = None
    generated: Ids | None = None
    ahead: Ids | None = None
    step: str | None = None
    layer: _Index | None = None
    head: _Index | None = None
    row: _Index | None = None
    col: _Index | None = None
    t: float | None = Field(default=None, ge=0, le=1)
    rows: Bounds | None = None
    cols: Bounds | None = None
    hide_first: bool | None = None
    speed: float | None = Field(default=None, ge=0.25, le=4)
    branches: list[_Branch] | None = None
    edits: list[EditAsk] | None = None
    kind: Literal["induction", "duplicate", "previous", "sink"] | None = None
    token: _Index | None = None
    rival: int | None = Field(default=None, ge=-1, le=_SAFE)
    source: Text | None = None
    tab: str | None = None
    corpus: Literal["shakespeare", "python", "own"] | None = None
    length: Literal["short", "long"] | None = None
    little: bool | None = None
    dropout: bool | None = None
    run: str | None = None
    versus: str | None = None
    snapshot: _Index | None = None
    line: str | None = None
    matrix: _Index | None = None
    boost: float | None = Field(default=None, ge=0.001, le=1000)
    numbers: list[float] | None = None
    words: list[Text] | None = None
    markers: bool | None = None
    twin: str | None = None
    twin_ids: Ids | None = None

    def then(self, other: Moment | None) -> Moment:
        return self.model_copy(update={k: v for k, v in other or () if v is not None})


class Click(Ask, frozen=True):
    """A further click of a scene."""

    text: Text | None = None  # in place of the scene's
    moment: Moment = Moment()  # what changes


class Scene(Ask, frozen=True):
    title: Text
    chapter: Text | None = None  # starts one
    text: Text = ""  # for the audience
    notes: Text = ""  # for the speaker
    question: Text | None = None
    answer: Text | None = None
    advance: int = Field(default=0, ge=0, le=1000)  # clicks that go to the view
    moment: Moment = Moment()
    reveal: Moment | None = None  # what changes when the question is answered
    offer: Moment | None = None  # what changes on a button that names another model
    click: Annotated[list[Click], Field(max_length=100)] = []
    formula: _Formula | None = None  # a slide's, in LaTeX
    image: _Image | None = None  # a slide's

    @model_validator(mode="after")
    def _can_be_shown(self) -> Self:
        if self.click and self.advance:
            raise ValueError("its clicks go by `advance` or by `click`, not both")
        if (self.formula or self.image) and self.moment.view != "slide":
            raise ValueError('a formula or an image needs `moment = { view = "slide" }`')
        return self


class Talk(Ask, frozen=True):
    format: Literal["gptwalk-talk"] = "gptwalk-talk"
    version: Literal[1] = 1
    title: Text
    scene: Annotated[list[Scene], Field(max_length=limits.SCENES)] = []


class _Header(BaseModel):
    format: Literal["gptwalk-talk"]
    version: int


def parse(text: str, name: str) -> Talk:
    """`name` is what messages call the file."""
    try:
        table = tomllib.loads(text)
        if (version := _Header.model_validate(table).version) != VERSION:
            raise _malformed(name, f"it has version {version}, and this gptwalk reads {VERSION}")
        return Talk.model_validate(table)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise _malformed(name, str(error)) from None
    except ValidationError as error:
        first = error.errors()[0]
        path = list(first["loc"])
        if path[0] == "scene" and path[1:]:
            path[:3] = [f"scene {int(path[1]) + 1}, {path[2] if path[2:] else 'as a whole'}"]
        problem = "there is no such key" if first["type"] == "extra_forbidden" else first["msg"]
        raise _malformed(name, f"{'.'.join(map(str, path))}: {problem}") from None


def render(talk: Talk) -> str:
    header = {"format": FORMAT, "version": VERSION, "title": talk.title}
    parts = [tomli_w.dumps(header)]
    for scene in talk.scene:
        table = scene.model_dump(mode="json", exclude_defaults=True)
        moments = {
            key: table.pop(key) for key in ("moment", "reveal", "offer", "click") if key in table
        }
        parts.append(f"[[scene]]\n{tomli_w.dumps(table, multiline_strings=True)}")
        # Not as long strings, which would turn a prompt's \r\n into \n.
        parts += [_tables(key, each) for key, each in moments.items()]
    return "\n".join(parts)


def _tables(key: str, value: object) -> str:
    """A list of tables may be written inline, under a [scene] header that would redefine it."""
    if not isinstance(value, list):
        return tomli_w.dumps({"scene": {key: value}})
    parts = []
    for each in value:
        moment = {"scene": {key: {"moment": each.pop("moment", {})}}}
        parts += [f"[[scene.{key}]]\n{tomli_w.dumps(each)}", tomli_w.dumps(moment)]
    return "\n".join(parts)


def _malformed(name: str, problem: str) -> UserError:
    return UserError(f"{name} is not a talk that can be opened: {problem}.", code="bad_talk")
