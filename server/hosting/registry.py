"""The models that this server knows by name: loaded when needed, and unloaded to make room."""

import asyncio
import threading
from collections.abc import Sequence
from concurrent.futures import Future
from contextvars import copy_context
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from gptwalk.model.assembly.devices import pick_device
from gptwalk.model.assembly.language_model import LanguageModel
from gptwalk.model.base.errors import NotFoundError, UserError
from gptwalk.model.engine.engine import Engine
from gptwalk.model.engine.linears import accelerated, bytes_held
from gptwalk.model.engine.precision import fast_bytes, fast_engine
from gptwalk.model.formats.layout import MANIFEST
from gptwalk.model.library import catalog, hub
from gptwalk.model.library.catalog import Entry
from gptwalk.model.library.summaries import summary
from gptwalk.model.loading import load_entry
from gptwalk.model.tracing.tensor_cache import TensorCache
from gptwalk.model.tracing.tracer import Tracer
from gptwalk.server.hosting.own import Own
from gptwalk.server.hosting.sharing import shared
from gptwalk.server.hosting.worker import Worker
from gptwalk.server.web import limits
from gptwalk.server.web.callers import is_audience, is_presenter


class Served:
    """A loaded model, with its tracer and its engines."""

    def __init__(
        self, model: LanguageModel, worker: Worker, cache: TensorCache, fast: bool
    ) -> None:
        self.model = accelerated(model)
        self.exact_engine = Engine(self.model)
        self.engine = fast_engine(self.model) if fast else self.exact_engine  # for /v1
        self.worker = worker
        self.tracer = Tracer(self.model, cache, pause=worker.pause)
        if drafter := self.exact_engine.drafter:
            worker.meanwhile(partial(drafter.prepare, worker.pause))
        # At most, once its KV caches are full.
        self.bytes = bytes_held(model.parameter_count, model.device) + self.exact_engine.cache.bytes
        if fast:
            self.bytes += fast_bytes(model) + self.engine.cache.bytes


@dataclass
class Loading:
    """One attempt to load a model, which any number of requests may watch."""

    on_disk: bool  # when it began
    entry: Entry
    saved_at: int | None  # its files, when it began
    result: Future[Served] = field(default_factory=Future)
    downloaded: tuple[int, int] = (0, 0)  # bytes done, bytes in all
    presented: bool = False  # the presenter has used it, so the audience cannot unload it

    @property
    def failed(self) -> bool:
        return self.result.done() and self.result.exception() is not None


class Registry:
    def __init__(
        self,
        at_start: Sequence[Entry],
        device: str,
        fast: bool = False,
        memory_gb: float = limits.MODEL_MEMORY_GB,
        own: Own | None = None,
    ) -> None:
        """With `fast`, /v1 runs each model in lower precision. The page never does."""
        self.at_start = {entry.name: entry for entry in at_start}
        if len(self.at_start) < len(set(at_start)):
            raise UserError("Two of the models would be served under one name. Rename a folder.")
        self.default, self.own_code = at_start[0].name, own
        self.device, self._fast = device, fast
        self._worker = Worker()
        self._cache = TensorCache(is_urgent=is_presenter, wait_until=self._worker.wait_until)
        self._loadings: dict[str, Loading] = {}  # in order of last use
        self._changing = threading.RLock()
        self._budget = memory_gb * 1e9

    def entries(self) -> dict[str, Entry]:
        """The models that the caller may see."""
        known = {**self.at_start, **catalog.entries(), **self.at_start}
        return {name: entry for name, entry in known.items() if self.may_see(entry)}

    def own(self) -> list[str]:
        """The user's models that were not named at start: private, and theirs to change."""
        entries = self.entries().values()
        return [e.name for e in entries if e.source == "user" and e.name not in self.at_start]

    def may_see(self, entry: Entry) -> bool:
        """The audience sees a model of the user's, and its snapshots, only once it is shared."""
        if not is_audience() or entry.source != "user" or self.at_start.get(entry.name) == entry:
            return True
        run = catalog.run_of(entry)
        return self.at_start.get(run.name) == run or run.name in shared().models

    def entry(self, name: str) -> Entry:
        """Looks `name` up among the known names, so a request can never reach a path."""
        known = self.entries()
        if name not in known and (snapshot := catalog.snapshot(name)) and self.may_see(snapshot):
            return snapshot
        if name not in known:
            raise NotFoundError(
                f"This server has no model {name!r:.80}. It has {', '.join(known)}.",
                code="model_not_found",
                param="model",
            )
        return known[name]

    def is_on_disk(self, entry: Entry) -> bool:
        return entry.source != "hub" or hub.cached(entry.location) is not None

    def loading(self, name: str) -> Loading | None:
        """The attempt that is under way or has succeeded."""
        loading = self._loadings.get(name)
        return loading if loading and not loading.failed and self.may_see(loading.entry) else None

    def is_ready(self, name: str) -> bool:
        if self.own_code and name == self.own_code.entry.name:
            return self.own_code.status.version > 0  # its failure is there to be shown
        loading = self.loading(name)
        return loading is not None and loading.result.done()

    async def stop(self) -> None:
        """Wait until no thread is running torch. A download is not waited for."""
        if self.own_code:
            self.own_code.close()
        await self._worker.stop()
        for loading in self._loadings.copy().values():
            while loading.on_disk and not loading.result.done():
                await asyncio.sleep(0.01)

    def load(self, name: str) -> Loading:
        """Start loading, and downloading if need be, unless that has begun already."""
        with self._changing:
            loading = self.loading(name)
            if (
                loading
                and loading.result.done()
                and loading.saved_at != self._saved_at(loading.entry)
            ):
                self._unload(name)  # it was trained further, replaced or deleted
                loading = None
            loading = loading or self._begin(self.entry(name))
            loading.presented |= is_presenter()
            self._loadings.pop(name, None)
            self._loadings[name] = loading
            return loading

    def check_usable(self, name: str) -> None:
        if not self.loading(name) and not self.is_on_disk(self.entry(name)):
            raise NotFoundError(
                f"{name} is not downloaded yet. Choose it in the page's model picker, "
                f"or start the server with --model {name}.",
                code="model_not_found",
                param="model",
            )

    async def get(self, name: str) -> Served:
        """The model, loaded from disk if need be. Never starts a download."""
        self.check_usable(name)
        loading = self.load(name)
        if loading.result.done():
            return loading.result.result()
        await asyncio.wrap_future(loading.result)
        result = self.load(name).result  # a script may have moved on meanwhile
        return await asyncio.wrap_future(result)

    def _begin(self, entry: Entry) -> Loading:
        self._make_room(bytes_held(summary(entry).parameters or 0, pick_device(self.device)))
        loading = Loading(self.is_on_disk(entry), entry, self._saved_at(entry))
        loading.result.set_running_or_notify_cancel()  # a watcher who leaves cannot cancel it
        threading.Thread(target=copy_context().run, args=(self._load, loading), daemon=True).start()
        return loading

    def _make_room(self, coming: int) -> None:
        """Unload the least recently used. Requests under way keep theirs until they end."""
        ready = {
            name: each
            for name, each in self._loadings.items()
            if each.result.done() and not each.failed
        }
        spare = [name for name in ready if name not in self.at_start]
        for name in sorted(spare, key=lambda name: ready[name].presented):
            held = sum(each.result.result().bytes for each in ready.values())
            fits = held + coming <= self._budget and len(ready) < limits.LOADED_MODELS
            if fits or (ready[name].presented and is_audience()):
                break
            del ready[name]
            self._unload(name)

    def _unload(self, name: str) -> None:
        self._cache.forget(self._loadings.pop(name).result.result().tracer.program)

    def _load(self, loading: Loading) -> None:
        def progress(done: int, total: int) -> None:
            loading.downloaded = (done, total)

        try:
            if self.own_code and loading.entry == self.own_code.entry:
                model = self.own_code.model()
            else:
                model = load_entry(loading.entry, self.device, progress)
            served = Served(model, self._worker, self._cache, self._fast)
            with self._changing:
                self._make_room(served.bytes)  # only now is the size of its caches known
                loading.result.set_result(served)
        except Exception as error:
            loading.result.set_exception(error)

    def _saved_at(self, entry: Entry) -> int | None:
        """Only the user's own models change under a running server."""
        if self.own_code and entry == self.own_code.entry:
            return self.own_code.status.version
        manifest = Path(entry.location) / MANIFEST
        return manifest.stat().st_mtime_ns if entry.source == "user" and manifest.exists() else None
