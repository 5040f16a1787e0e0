"""/api/access and /api/share: what the caller may do, and what the audience is let in to."""

import segno
from fastapi import APIRouter, Request

from gptwalk.model.base.errors import UserError
from gptwalk.model.library import catalog
from gptwalk.server.hosting.sharing import share, shared
from gptwalk.server.routes.dependencies import Models
from gptwalk.server.schemas.base import Ask, Reply
from gptwalk.server.talks import library
from gptwalk.server.web.callers import CALLER, DEMOTED, Role, is_presenter
from gptwalk.server.web.options import ServerOptions

router = APIRouter(prefix="/api", tags=["access"])


class AccessReply(Reply):
    role: Role
    note: str | None = None  # why the key gives less than its holder expects
    audience_key: str | None = None
    invitation: str | None = None  # a link with that key, or with none on a public site
    qr: list[list[int]] | None = None  # that link: 1 is a dark module


class Sharing(Reply):
    """Whether the audience sees each model and talk. Those that it always sees are left out."""

    models: dict[str, bool]
    talks: dict[str, bool]


class ShareAsk(Ask, frozen=True):
    model: str | None = None
    talk: str | None = None
    shared: bool = True


@router.get("/access")
async def access(request: Request) -> AccessReply:
    options: ServerOptions = request.app.state.options
    caller = CALLER.get()
    if not (keys := options.keys):
        return AccessReply(role=caller.role)
    key = None if options.site else keys.audience
    # Only --public-url may tell a stranger another address: the server's own could be private.
    is_told = key or options.public_url or is_presenter()
    link = options.audience_url + (f"#key={key}" if key else "") if is_told else None
    return AccessReply(
        role=caller.role,
        note=DEMOTED if caller.demoted else None,
        audience_key=key,
        invitation=link,
        qr=[list(row) for row in segno.make_qr(link).matrix] if link and is_presenter() else None,
    )


@router.get("/share")
def sharing(models: Models, request: Request) -> Sharing:
    if request.app.state.options.site:
        return Sharing(models={}, talks={})
    now = shared()
    return Sharing(
        models={name: name in now.models for name in models.own()},
        talks={
            name: name in now.talks
            for name, file in library.files().items()
            if file not in library.SHIPPED.values()
        },
    )


@router.post("/share")
def change_sharing(ask: ShareAsk, models: Models, request: Request) -> Sharing:
    """Open a model, with its run and snapshots, or a talk to the audience, or close it again."""
    if request.app.state.options.site:
        raise UserError("A public site shows what --model and --talk name when it starts.")
    if (ask.model is None) == (ask.talk is None):
        raise UserError("Name either a model or a talk.", param="model")
    if ask.model is not None:
        name = catalog.run_of(models.entry(ask.model)).name
        if name in models.own():
            share("models", name, ask.shared)
        elif not ask.shared:
            message = f"{name} is built in or was named at start, so the audience always sees it."
            raise UserError(message, param="model")
    elif ask.talk is not None:
        library.find(ask.talk)
        share("talks", ask.talk, ask.shared)
    return sharing(models, request)
