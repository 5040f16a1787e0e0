"""Starting, following, stopping and deleting the page's runs. A server trains one at a time."""

import asyncio
import json
import secrets
import shutil
import subprocess
import sys
import threading
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import suppress
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout
from pydantic import JsonValue

from gptwalk.model.base.errors import DiskError, NotFoundError, UserError
from gptwalk.model.base.filenames import readable
from gptwalk.model.formats import native
from gptwalk.model.library import catalog
from gptwalk.model.library.catalog import Entry
from gptwalk.model.library.destination import HISTORY_FILE, LOCK_FILE, TEXT_FILE
from gptwalk.model.training.corpus import encode
from gptwalk.model.training.recipe import Recipe
from gptwalk.model.training.texts import Text
from gptwalk.server.hosting.sharing import share
from gptwalk.server.training import history
from gptwalk.server.web.errors import for_caller

_LOOK_EVERY = 0.05  # seconds
_CUT_SHORT = "The training process was killed, or the disk is full. What it had saved is kept."
# Held by the server that starts a run. The run's own lock covers only its training.
_STARTED_LOCK = ".started.lock"


class Runs:
    def __init__(self, device: str, may_see: Callable[[Entry], bool]) -> None:
        self._device, self._may_see = device, may_see
        self._own: tuple[Path, subprocess.Popen[bytes]] | None = None  # the latest that it started
        self._spare: subprocess.Popen[bytes] | None = None
        self._starting = threading.RLock()

    @property
    def running(self) -> str | None:
        """This server's own run, or else another's on the same home."""
        live = {name: folder for name, folder in self.folders().items() if self._is_live(folder)}
        return max(live, key=lambda name: self._process(live[name]) is not None, default=None)

    def folders(self) -> dict[str, Path]:
        """Every run that the caller may see, by name, the newest first."""
        changed = {}
        for file in catalog.user_models().glob(f"*/{HISTORY_FILE}"):
            with suppress(FileNotFoundError):  # another server may be deleting it
                changed[file.parent] = file.stat().st_mtime
        named = {readable(f.name): f for f in sorted(changed, key=lambda f: -changed[f])}
        return {name: f for name, f in named.items() if self._may_see(Entry(name, "user", str(f)))}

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
            if self._own and (earlier := self._process(self._own[0])):
                if not interrupt:
                    raise _still_training(self._own[0].name, "Stop it first.")
                self.stop(self._own[0].name)
                earlier.wait()
            # A name is never used twice, so nothing that remembers a model can go stale.
            folder = catalog.user_models() / f"run-{secrets.token_hex(3)}"
            lock = _create(folder, kept, history.Asked(text=text.name, recipe=recipe))
            process, self._spare = self.warm_up(), None
            assert process.stdin
            process.stdin.write(f"{json.dumps(str(folder))}\n".encode())
            self._own = folder, process
            threading.Thread(target=_release_after, args=(process, lock), daemon=True).start()
        return folder.name

    def stop(self, name: str) -> None:
        folder = self.folder(name)
        if (process := self._process(folder)) and process.stdin:
            process.stdin.close()
        elif self._is_live(folder):
            raise _still_training(name, "Another server or command started it, so stop it there.")

    def delete(self, name: str) -> None:
        if self._is_live(folder := self.folder(name)):
            raise _still_training(name, "Stop it first.")
        share("models", name, False)
        shutil.rmtree(folder)

    async def follow(self, folder: Path) -> AsyncIterator[list[history.Event]]:
        """All that has happened, then each thing as it happens, up to the end."""
        offset = 0
        while True:
            alive = self._is_live(folder)  # asked first: it may write and die in between
            events, offset = await asyncio.to_thread(history.read, folder, offset)
            if events and isinstance(ended := events[-1], history.Ended):
                while self._process(folder):  # so that another may start at once
                    await asyncio.sleep(_LOOK_EVERY)
                step = card_of(folder).get("steps")
                told = {"message": for_caller(ended.message), "saved_step": step}
                yield [*events[:-1], ended.model_copy(update=told)]
                return
            if events:
                yield events
            if not alive:
                yield [history.Ended(how="failed", message=_CUT_SHORT)]
                return
            await asyncio.sleep(_LOOK_EVERY)

    def _process(self, folder: Path) -> subprocess.Popen[bytes] | None:
        """This server's own, while it is alive."""
        own = self._own
        return own[1] if own and own[0] == folder and own[1].poll() is None else None

    def _is_live(self, folder: Path) -> bool:
        if self._process(folder):
            return True
        started_elsewhere = not (self._own and self._own[0] == folder)
        return (started_elsewhere and _is_held(folder / _STARTED_LOCK)) or _is_held(
            folder / LOCK_FILE
        )


def card_of(folder: Path) -> Mapping[str, JsonValue]:
    """Empty until the run has saved a model."""
    try:
        return native.read_manifest(folder).card
    except UserError:
        return {}


def _create(folder: Path, text: str, asked: history.Asked) -> BaseFileLock:
    lock = FileLock(folder / _STARTED_LOCK, thread_local=False)
    try:
        folder.mkdir(parents=True)
    except OSError as error:
        raise DiskError(folder, error) from None
    try:
        lock.acquire()
        (folder / TEXT_FILE).write_bytes(text.encode())
        history.append(folder, asked)
    except OSError as error:
        lock.release()
        shutil.rmtree(folder, ignore_errors=True)
        raise DiskError(folder, error) from None
    return lock


def _release_after(process: subprocess.Popen[bytes], lock: BaseFileLock) -> None:
    process.wait()
    lock.release()
    with suppress(OSError):
        Path(lock.lock_file).unlink()


def _is_held(path: Path) -> bool:
    if not path.exists():
        return False
    try:
        with FileLock(path, timeout=0):
            return False
    except Timeout:
        return True
    except OSError:  # on a disk that cannot be written, nothing is training
        return False


def _still_training(name: str, advice: str) -> UserError:
    return UserError(f"{name} is still training. {advice}", code="training")
