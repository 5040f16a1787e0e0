"""Starting, following, stopping and deleting the page's runs. One trains at a time."""

import asyncio
import json
import secrets
import shutil
import subprocess
import sys
import threading
from collections.abc import AsyncIterator
from pathlib import Path

from gptwalk.model import catalog
from gptwalk.model.errors import NotFoundError, UserError
from gptwalk.model.training.corpus import encode
from gptwalk.model.training.recipe import Recipe
from gptwalk.model.training.texts import Text
from gptwalk.server.training import history

_LOOK_EVERY = 0.05  # seconds
_CUT_SHORT = "The training process ended without a word. What it had saved is kept."


class Runs:
    def __init__(self, device: str) -> None:
        self._device = device
        self._processes: dict[str, subprocess.Popen[bytes]] = {}
        self._spare: subprocess.Popen[bytes] | None = None
        self._starting = threading.RLock()

    @property
    def running(self) -> str | None:
        return next((name for name, each in self._processes.items() if each.poll() is None), None)

    def folders(self) -> dict[str, Path]:
        """Every run by name, the newest first."""
        files = catalog.user_models().glob(f"*/{history.FILE}")
        newest = sorted(files, key=lambda file: -file.stat().st_mtime)
        return {file.parent.name: file.parent for file in newest}

    def folder(self, name: str) -> Path:
        if name not in (known := self.folders()):
            raise NotFoundError(
                f"This machine has no run called {name!r:.80}.", code="run_not_found", param="name"
            )
        return known[name]

    def warm_up(self) -> subprocess.Popen[bytes]:
        """The process for the next run. It needs seconds to import torch, so it starts early."""
        with self._starting:
            if not self._spare or self._spare.poll() is not None:
                module = "gptwalk.server.training.process"
                self._spare = subprocess.Popen(
                    [sys.executable, "-P", "-m", module, self._device],
                    stdin=subprocess.PIPE,
                    bufsize=0,
                    start_new_session=True,  # out of Ctrl-C's reach
                )
            return self._spare

    def start(self, text: Text, recipe: Recipe, characters: int | None, interrupt: bool) -> str:
        """Train on `text`, or on its first `characters`. Returns the run's name."""
        kept = "".join(text.pieces)[:characters]
        encode(Text(text.name, [kept])).require(recipe.context, advice="Add more text.")
        with self._starting:
            if running := self.running:
                if not interrupt:
                    raise UserError(f"{running} is still training. Stop it first.", code="training")
                self.stop(running)
                self._processes[running].wait()
            # A name is never used twice, so nothing that remembers a model can go stale.
            folder = catalog.user_models() / f"run-{secrets.token_hex(3)}"
            try:
                folder.mkdir(parents=True)
                (folder / history.TEXT_FILE).write_bytes(kept.encode())
                history.append(folder, history.Asked(text=text.name, recipe=recipe))
            except OSError as error:
                raise UserError(f"Cannot save into {folder}: {error.strerror}.") from None
            process, self._spare = self.warm_up(), None
            assert process.stdin
            process.stdin.write(f"{json.dumps(str(folder))}\n".encode())
            self._processes = {folder.name: process}
        return folder.name

    def stop(self, name: str) -> None:
        self.folder(name)
        if (process := self._processes.get(name)) and process.stdin:
            process.stdin.close()

    def delete(self, name: str) -> None:
        if name == self.running:
            raise UserError(f"{name} is still training. Stop it first.", code="training")
        shutil.rmtree(self.folder(name))

    async def follow(self, folder: Path) -> AsyncIterator[list[history.Event]]:
        """All that has happened, then each thing as it happens, up to the end."""
        offset = 0
        while True:
            alive = self.running == folder.name  # asked first: it may write and die in between
            events, offset = await asyncio.to_thread(history.read, folder, offset)
            ended = bool(events) and isinstance(events[-1], history.Ended)
            while ended and self.running == folder.name:  # so that another may start at once
                await asyncio.sleep(_LOOK_EVERY)
            if events:
                yield events
            if ended:
                return
            if not alive:
                yield [history.Ended(how="failed", message=_CUT_SHORT)]
                return
            await asyncio.sleep(_LOOK_EVERY)
