import asyncio
import gc
import shutil
import weakref

import pytest
import torch

from gptwalk.model.base.errors import NotFoundError
from gptwalk.model.engine.linears import bytes_held
from gptwalk.model.engine.slots import Slots
from gptwalk.model.formats import native
from gptwalk.model.library import catalog
from gptwalk.server.hosting.registry import Registry
from gptwalk.server.hosting.sharing import share
from gptwalk.server.web.callers import CALLER, Caller
from tests.support.toys import toy_model


@pytest.fixture
def registry(tmp_path, monkeypatch):
    """With room for three of the four toys a to d. The first is named at start."""
    monkeypatch.setenv("GPTWALK_HOME", str(tmp_path))
    for name in "abcd":
        native.write(toy_model(), catalog.user_models() / name)
    weights = bytes_held(toy_model().parameter_count, torch.device("cpu"))
    room = 3.5 * (weights + Slots(toy_model()).bytes) / 1e9
    return Registry([catalog.resolve("a")], "cpu", memory_gb=room)


def get(registry, name, role="owner"):
    async def ask():
        CALLER.set(Caller(role))
        return await registry.get(name)

    return asyncio.run(ask())


def ready(registry):
    return "".join(name for name in "abcd" if registry.is_ready(name))


def test_the_audience_unloads_its_own_models_and_never_the_presenters(registry):
    for name, role in (("a", "owner"), ("b", "presenter"), ("c", "audience"), ("d", "audience")):
        share("models", name, True)
        get(registry, name, role)
    assert ready(registry) == "abd"


def test_the_kv_cache_counts_towards_the_memory(registry):
    room = 2.5 * bytes_held(toy_model().parameter_count, torch.device("cpu")) / 1e9
    tight = Registry([catalog.resolve("bigram")], "cpu", memory_gb=room)
    for name in "bc":
        get(tight, name)
    assert ready(tight) == "c"


def test_the_least_recently_used_model_is_unloaded_and_its_memory_freed(registry):
    for name in "abc":
        get(registry, name).tracer.trace("hello")
    weights = weakref.ref(get(registry, "c").model.network.token_table.weight)
    for name in "bd":
        get(registry, name)
    assert [name for name in "abcd" if registry.is_ready(name)] == ["a", "b", "d"]
    gc.collect()
    assert weights() is None


def test_a_model_that_changes_on_disk_is_never_served_stale(registry):
    def logits():
        return get(registry, "b").tracer.trace("hello").tensor("logits").tolist()

    before = logits()
    native.write(toy_model(seed=9), catalog.user_models() / "b")
    assert logits() != before
    shutil.rmtree(catalog.user_models() / "b")
    with pytest.raises(NotFoundError):
        logits()
