"""Every failure leaves as {"error": {message, type, param, code}}, the shape OpenAI uses."""

import json
from collections.abc import Mapping
from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from huggingface_hub import constants
from starlette.exceptions import HTTPException
from starlette.middleware.body_limit import MAX_BODY_SIZE_SCOPE_KEY

from gptwalk.model.base.errors import (
    DownloadError,
    NotFoundError,
    UnknownTextError,
    UserError,
    describe,
)
from gptwalk.model.library import catalog
from gptwalk.server.web.callers import ForbiddenError, is_audience


class BusyError(UserError):
    def __init__(self, message: str = "The server is busy. Try again in a second.") -> None:
        super().__init__(message, code="server_busy")


class TooLongError(UserError):
    def __init__(self, seconds: float) -> None:
        message = f"This site gives one request {seconds:g} seconds. Ask for less, or try later."
        super().__init__(message, code="took_too_long")


class StoppingError(UserError):
    def __init__(self) -> None:
        super().__init__("The server is stopping.", code="server_stopping")


class TooLargeError(UserError):
    def __init__(self, limit: int) -> None:
        message = f"The request is larger than the limit of {limit:,} bytes."
        super().__init__(message, code="body_too_large")


class InternalError(UserError):
    def __init__(self) -> None:
        super().__init__("The server failed. Its log has the details.", code="internal_error")


class GenerationError(UserError):
    """The model failed in mid-completion, through no fault of the request."""

    def __init__(self, message: str) -> None:
        super().__init__(message, code="generation_failed")


_STATUS = {
    ForbiddenError: 403,
    NotFoundError: 404,
    TooLargeError: 413,
    BusyError: 429,
    TooLongError: 429,
    GenerationError: 500,
    InternalError: 500,
    DownloadError: 502,
    StoppingError: 503,
}
_TYPE = {
    BusyError: "rate_limit_error",
    TooLongError: "rate_limit_error",
    GenerationError: "server_error",
    InternalError: "server_error",
    StoppingError: "server_error",
}


def for_caller(message: str) -> str:
    """The audience is not told where things are on the presenter's machine."""
    if is_audience():
        for folder in (catalog.home(), Path(constants.HF_HUB_CACHE), Path.home()):
            if folder.is_absolute() and folder.name:
                message = message.replace(str(folder), "…")
    return message.encode(errors="replace").decode()  # a file's name may be any bytes


def error_body(error: UserError) -> dict[str, object]:
    body: dict[str, object] = {
        "message": for_caller(str(error)),
        "type": _TYPE.get(type(error), "invalid_request_error"),
        "param": error.param,
        "code": error.code,
    }
    if isinstance(error, UnknownTextError):
        body |= {error.unit: error.unknown, "suggestion": error.suggestion}
    return {"error": body}


def error_response(
    error: UserError, status: int | None = None, headers: Mapping[str, str] | None = None
) -> Response:
    if isinstance(error, BusyError):
        headers = {"Retry-After": "1"}
    # ASCII escapes: the error may list a lone surrogate, which UTF-8 cannot carry.
    content = json.dumps(error_body(error), ensure_ascii=True)
    return Response(content, status or _STATUS.get(type(error), 400), headers, "application/json")


def add_error_handlers(app: FastAPI) -> None:
    @app.exception_handler(UserError)
    async def user_error(request: Request, error: UserError) -> Response:
        return error_response(error)

    @app.exception_handler(RequestValidationError)
    async def invalid(request: Request, error: RequestValidationError) -> Response:
        if "json" not in request.headers.get("content-type", ""):
            return error_response(UserError("Send the header Content-Type: application/json."))
        return error_response(_first_problem(error))

    @app.exception_handler(HTTPException)
    async def refused(request: Request, error: HTTPException) -> Response:
        if error.status_code == 413:
            return error_response(TooLargeError(request.scope[MAX_BODY_SIZE_SCOPE_KEY]))
        message = f"{error.detail}: {request.method} {request.url.path}"
        return error_response(UserError(message, code="refused"), error.status_code, error.headers)

    @app.exception_handler(OSError)
    async def disk_failed(request: Request, error: OSError) -> Response:
        return error_response(UserError(describe(error), code="file_error"), 500)

    @app.exception_handler(Exception)
    async def failed(request: Request, error: Exception) -> Response:
        return error_response(InternalError())  # Starlette goes on to log the traceback


def _first_problem(error: RequestValidationError) -> UserError:
    # A field of several possible types fails once for each. The most telling is the one whose
    # type was right.
    problem = min(error.errors(), key=lambda e: (e["type"].endswith("_type"), -len(e["loc"])))
    if problem["type"] == "json_invalid":
        return UserError(f"The body is not valid JSON: {problem['ctx']['error']}.")
    path = [str(part) for part in problem["loc"][1:] if str(part).replace("_", "").isalnum()]
    value = problem.get("input")
    got = f", not {value!r:.60}" if isinstance(value, int | float | str) else ""
    place = ".".join(path) or "The body"
    return UserError(f"{place}: {problem['msg']}{got}.", param=path[0] if path else None)
