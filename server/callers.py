"""Who is asking. The gate sets this for each request, and the queues and routes read it."""

from contextvars import ContextVar
from typing import Literal

from gptwalk.model.errors import UserError

# The owner is whoever calls a server that has no keys.
Role = Literal["owner", "presenter", "audience"]
ROLE: ContextVar[Role] = ContextVar("role", default="owner")


class ForbiddenError(UserError):
    def __init__(self, what: str) -> None:
        super().__init__(f"Only the presenter can {what}.", code="forbidden")


def is_audience() -> bool:
    return ROLE.get() == "audience"


def goes_first() -> bool:
    return ROLE.get() == "presenter"


def refuse_audience(what: str) -> None:
    if is_audience():
        raise ForbiddenError(what)
