"""Who is asking. The gate sets this for each request, and the queues and routes read it."""

from contextvars import ContextVar
from typing import Literal, NamedTuple

from gptwalk.model.base.errors import UserError
from gptwalk.server.web import limits

# The owner is whoever calls a server that has no keys.
Role = Literal["owner", "presenter", "audience"]
DEMOTED = (
    "From another machine, over plain HTTP, the presenter's key has only the audience's rights. "
    "Present from the server's own machine, or through --public-url."
)


class Site(NamedTuple):
    """What `--public` was started with."""

    talks: tuple[str, ...] = ()
    per_address: int = limits.VISITORS_AT_ONE_ADDRESS


class Caller(NamedTuple):
    role: Role = "owner"
    name: str = ""  # a page's own name for itself, or else the caller's address
    demoted: bool = False  # the presenter's key, sent where others on the network could read it
    site: Site | None = None  # set for a visitor to a public site


CALLER: ContextVar[Caller] = ContextVar("caller", default=Caller())  # noqa: B039 (immutable)


class ForbiddenError(UserError):
    def __init__(self, what: str) -> None:
        why = f" {DEMOTED}" if CALLER.get().demoted else ""
        super().__init__(f"Only the presenter can {what}.{why}", code="forbidden")


def is_audience() -> bool:
    return CALLER.get().role == "audience"


def is_presenter() -> bool:
    return CALLER.get().role == "presenter"


def refuse_audience(what: str) -> None:
    if is_audience():
        raise ForbiddenError(what)
