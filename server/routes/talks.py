"""/api/talks: opening and saving talks."""

from fastapi import APIRouter, Response

from gptwalk.model.base.errors import check_index
from gptwalk.server.schemas.base import Ask, Reply
from gptwalk.server.talks import library
from gptwalk.server.talks.format import Talk, render
from gptwalk.server.talks.formulas import typeset
from gptwalk.server.web.callers import is_audience

router = APIRouter(prefix="/api/talks", tags=["talks"])


class OpenAsk(Ask, frozen=True):
    name: str


class SaveAsk(OpenAsk, frozen=True):
    talk: Talk
    revision: str


class FileAsk(Ask, frozen=True):
    text: str
    file: str = "The file"  # what a message calls it


class SceneAsk(OpenAsk, frozen=True):
    scene: int


class FormulaReply(Reply):
    svg: str


def _reply(opened: library.Opened) -> Response:
    return Response(opened.model_dump_json(exclude_none=True), media_type="application/json")


@router.get("")
def list_talks() -> list[str]:
    return list(library.files())


@router.post("/open", response_model=library.Opened)
def open_talk(ask: OpenAsk) -> Response:
    opened = library.read(library.find(ask.name))
    return _reply(opened.without_notes() if is_audience() else opened)


@router.post("/new", response_model=library.Opened)
def new_talk(talk: Talk) -> Response:
    return _reply(library.add(render(talk), "The talk"))


@router.post("/add", response_model=library.Opened)
def add_file(ask: FileAsk) -> Response:
    """Keep a talk that someone has shared, as it is."""
    return _reply(library.add(ask.text, ask.file))


@router.post("/save", response_model=library.Opened)
def save_talk(ask: SaveAsk) -> Response:
    return _reply(library.save(ask.name, ask.talk, ask.revision))


@router.get("/titles")
def titles() -> dict[str, str]:
    return library.titles()


@router.post("/delete", status_code=204)
def delete_talk(ask: OpenAsk) -> None:
    library.delete(ask.name)


@router.post("/formula")
def formula(ask: SceneAsk) -> FormulaReply:
    """Typeset a saved slide's formula. The audience may ask, so it cannot send one of its own."""
    scenes = library.read(library.find(ask.name)).talk.scene
    check_index("scene", ask.scene, len(scenes))
    latex = scenes[ask.scene].formula
    return FormulaReply(svg=typeset(latex) if latex else "")
