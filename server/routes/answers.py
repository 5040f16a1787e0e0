"""/api: a route for each of the answers, which run on the worker."""

from typing import Any, get_type_hints

from fastapi import APIRouter, Request, Response

from gptwalk.server.answers.index import ANSWERS, Answer
from gptwalk.server.routes.dependencies import Models
from gptwalk.server.schemas.tensors import TensorReply
from gptwalk.server.web.hangups import unless_hung_up

router = APIRouter(prefix="/api", tags=["answers"])
_TENSORS: dict[str, Any] = {
    "response_class": Response,
    "responses": {200: {"description": "safetensors", "content": {TensorReply.media_type: {}}}},
}


def _add_route(path: str, answer: Answer) -> None:
    async def route(ask: Any, models: Models, request: Request) -> Response:
        served = await models.get(ask.model)
        body = await unless_hung_up(request, served.worker.run(lambda: answer(ask, served).body()))
        return Response(body, media_type=reply.media_type)

    hints = get_type_hints(answer)
    route.__annotations__["ask"], reply = hints["ask"], hints["return"]
    described = _TENSORS if reply is TensorReply else {"response_model": reply}
    router.post(f"/{path}", name=answer.__name__, description=answer.__doc__, **described)(route)


for _path, _answer in ANSWERS.items():
    _add_route(_path, _answer)
