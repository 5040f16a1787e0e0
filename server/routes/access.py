"""/api/access: what the caller may do, and the presenter's invitation to the audience."""

import segno
from fastapi import APIRouter, Request

from gptwalk.server.callers import ROLE, Role
from gptwalk.server.schemas.base import Reply
from gptwalk.server.site import Site

router = APIRouter(prefix="/api", tags=["access"])


class AccessReply(Reply):
    role: Role
    audience_key: str | None = None
    invitation: str | None = None  # a link with that key
    qr: list[list[int]] | None = None  # that link: 1 is a dark module


@router.get("/access")
async def access(request: Request) -> AccessReply:
    site: Site = request.app.state.site
    if not (keys := site.keys):
        return AccessReply(role=ROLE.get())
    link = f"{site.audience_url}#key={keys.audience}"
    qr = [list(row) for row in segno.make_qr(link).matrix] if ROLE.get() == "presenter" else None
    return AccessReply(role=ROLE.get(), audience_key=keys.audience, invitation=link, qr=qr)
