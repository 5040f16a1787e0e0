import asyncio
import gc
import shutil
import weakref

import pytest
import torch

from gptwalk.model import catalog
from gptwalk.model.engine.linears import bytes_held
from gptwalk.model.errors import NotFoundError
from gptwalk.model.formats import native
from gptwalk.server.registry import Registry
from tests.support.toys import toy_model


@pytest.fixture
def registry(tmp_path, monkeypatch):
    """With room for three of the four toys a to d. The first is named at start."""
    monkeypatch.setenv("GPTWALK_HOME", str(tmp_path))
    for name in "abcd":
        native.write(toy_model(), catalog.user_models() / name)
    room = 3.5 * bytes_held(toy_model().parameter_count, torch.device("cpu")) / 1e9
    return Registry([catalog.resolve("a")], "cpu", memory_gb=room)


def get(registry, name):
    return asyncio.run(registry.get(name))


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
