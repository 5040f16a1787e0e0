"""The page's requests and their replies, carried over a notebook's own channel.

From the browser come {ask, path, body, key}, {cancel} and {still}. To it go lists of notes,
{ask, status?, end?, bytes}, with one buffer that holds each note's `bytes` of its reply in turn.
"""

import asyncio
import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from anywidget import AnyWidget
from IPython.display import display
from starlette.types import Message
from traitlets import Int, Unicode

from gptwalk.lab.hosting import Host, begin
from gptwalk.lab.keepsake import REPLY_BYTES, Keepsake, framed
from gptwalk.server.export.document import document

_SEND_EVERY = 0.01  # seconds: Jupyter drops messages beyond 1,000 a second
_SAVE_AFTER = 1.5  # seconds in which nothing more was kept
_log = logging.getLogger(__name__)


def show(host: Host, state: Mapping[str, Any], start: str, height: int) -> None:
    """Two outputs: the one that is saved, and the live page, which hides it."""
    keepsake = Keepsake(start, height)

    async def prepare() -> None:
        served = await host.registry.get(host.registry.default)
        await served.worker.run(lambda: keepsake.open(state, served))

    begin(prepare()).result()
    saved = display(keepsake.output(), raw=True, display_id=True)  # type: ignore[no-untyped-call]
    display(Bridge(host, keepsake, saved, start, height))  # type: ignore[no-untyped-call]


class Bridge(AnyWidget):
    _esm = Path(__file__).with_suffix(".js").read_text("utf-8")
    height = Int().tag(sync=True)
    keepsake = Unicode().tag(sync=True)  # the id of its element

    def __init__(self, host: Host, kept: Keepsake, saved: Any, start: str, height: int) -> None:
        super().__init__(height=height, keepsake=kept.name)
        self._host, self._kept, self._saved, self._start = host, kept, saved, start
        # These belong to the host's loop.
        self._asked: dict[str, asyncio.Task[Any] | None] = {}
        self._outbox: list[tuple[dict[str, Any], bytes]] = []
        self._saving: asyncio.TimerHandle | None = None
        self.on_msg(lambda widget, content, buffers: begin(self._hear(content)))

    def __repr__(self) -> str:
        return "Run this cell to make the figure live."

    async def _hear(self, said: dict[str, Any]) -> None:
        if "still" in said:
            self._kept.still = said["still"]
            self._save_soon()
        elif "cancel" in said:
            if task := self._asked.get(said["cancel"]):
                task.cancel()
        else:
            self._asked[name := said["ask"]] = asyncio.current_task()
            try:
                await self._answer(name, said["path"], said.get("body"), said.get("key", ""))
            except Exception:
                _log.exception("gptwalk failed to answer %s", said["path"])
            finally:
                del self._asked[name]
                self._post({"ask": name, "end": True})

    async def _answer(self, name: str, path: str, body: str | None, key: str) -> None:
        if not path:
            page = await asyncio.to_thread(document, None, self._start)
            live = framed(page, '<meta name="notebook">').encode()
            return self._post({"ask": name, "status": 200}, live)
        reply, is_wanted = bytearray(), self._kept.wants(path, key)

        def take(message: Message) -> None:
            nonlocal is_wanted
            if "status" in message:
                self._post({"ask": name, "status": message["status"]})
                is_wanted &= message["status"] == 200
            elif part := bytes(message.get("body", b"")):
                self._post({"ask": name}, part)
                is_wanted &= len(reply) + len(part) < 4 * REPLY_BYTES  # before compression
                reply.extend(part if is_wanted else b"")

        await self._host.ask(path, None if body is None else body.encode(errors="replace"), take)
        if is_wanted and self._kept.keep(key, bytes(reply)):
            self._save_soon()

    def _post(self, note: dict[str, Any], data: bytes = b"") -> None:
        if not self._outbox:
            asyncio.get_running_loop().call_later(_SEND_EVERY, self._flush)
        self._outbox.append((note, data))

    def _flush(self) -> None:
        outbox, self._outbox = self._outbox, []
        notes = [note | {"bytes": len(data)} for note, data in outbox]
        # Not every front end carries an empty buffer.
        self.send({"notes": notes}, [b"".join(data for _, data in outbox) or b" "])

    def _save_soon(self) -> None:
        if self._saving:
            self._saving.cancel()
        self._saving = asyncio.get_running_loop().call_later(
            _SAVE_AFTER, lambda: self._saved.update(self._kept.output(), raw=True)
        )
