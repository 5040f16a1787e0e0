"""The Train view's requests and replies."""

from typing import Annotated, Literal

from pydantic import Field, PositiveInt

from gptwalk.model.lessons.descent import Lesson
from gptwalk.model.training import sources
from gptwalk.model.training.presets import DEFAULT_PRESET, PRESETS
from gptwalk.model.training.recipe import Recipe
from gptwalk.model.training.texts import Text, from_string
from gptwalk.server.schemas import base
from gptwalk.server.schemas.base import Ask, Ids, Reply
from gptwalk.server.schemas.listings import ListingView
from gptwalk.server.schemas.outline import StepView

# Counted in steps, not in seconds, so that a run goes as it did in rehearsal.
_RECIPES = {
    "short": PRESETS[DEFAULT_PRESET].changed(steps=400, checks=20),
    "long": PRESETS["minute"].changed(seconds=None, steps=2000, checks=40),
}
Seed = Annotated[int, Field(ge=0, lt=2**63)]


class StartAsk(Ask, frozen=True):
    source: Literal["shakespeare", "python", "own"] = "shakespeare"
    own_text: str = ""
    characters: PositiveInt | None = None  # use only this much of the text, from its start
    length: Literal["short", "long"] = "short"
    dropout: float = Field(default=0.0, ge=0, le=0.9)
    seed: Seed = 0
    interrupt: bool = False  # stop the run that is training, if there is one

    def text(self) -> Text:
        if self.source == "own":
            return from_string(self.own_text, "your text")
        return sources.python_docs() if self.source == "python" else sources.tiny_shakespeare()

    def recipe(self) -> Recipe:
        return _RECIPES[self.length].changed(dropout=self.dropout, seed=self.seed)


class RunAsk(Ask, frozen=True):
    name: str


class RunView(Reply):
    name: str
    text: str
    characters: int | None  # None until it has begun
    steps: int
    dropout: float
    weights: str  # the step that its model is from, once it has ended


class RunsReply(Reply):
    running: str | None
    runs: list[RunView]


class StartReply(Reply):
    name: str


class LessonAsk(Ask, frozen=True):
    model: str
    prompt: base.Text | Ids
    seed: Seed = 0  # chooses the batch
    boost: float = Field(default=1.0, gt=0, le=1000)  # multiplies the learning rate


class LessonReply(Reply):
    listing: ListingView
    steps: list[StepView]
    lesson: Lesson
