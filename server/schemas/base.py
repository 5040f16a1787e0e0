"""What all schemas share."""

from typing import Annotated, ClassVar

from pydantic import BaseModel, Field, StrictInt

from gptwalk.server.web import limits

Text = Annotated[str, Field(max_length=limits.PROMPT_LENGTH)]
Ids = Annotated[list[StrictInt], Field(max_length=limits.PROMPT_LENGTH, fail_fast=True)]


class Ask(BaseModel, extra="forbid", frozen=True, allow_inf_nan=False):
    """A request. A misspelt field is an error, since ignoring it would change the result."""


class Reply(BaseModel, ser_json_inf_nan="strings"):
    """A response. JSON has no infinity, so masked values travel as "-Infinity"."""

    media_type: ClassVar[str] = "application/json"

    def body(self) -> bytes:
        return self.model_dump_json().encode()
