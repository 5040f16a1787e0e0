import weakref

import torch
from hypothesis import given
from hypothesis import strategies as st

from gptwalk.model.tracing.tensor_cache import TensorCache

MB = 2**20


class Watched:
    """A cache, and what it has been made to compute."""

    def __init__(self, budget):
        self.cache, self.computed, self.tensors = TensorCache(budget), [], []

    def get(self, key, size=MB):
        def compute():
            self.computed.append(key)
            tensor = torch.empty(size, dtype=torch.uint8)
            self.tensors.append(weakref.ref(tensor))
            return {key: tensor}

        return self.cache.get(key, compute)

    @property
    def bytes_alive(self):
        return sum(tensor.nbytes for ref in self.tensors if (tensor := ref()) is not None)


@given(st.lists(st.tuples(st.integers(0, 9), st.integers(0, 5 * MB))))
def test_the_tensors_still_alive_never_exceed_the_budget(requests):
    watched = Watched(4 * MB)
    for key, size in requests:
        assert list(watched.get(key, size)) == [key]
        assert watched.bytes_alive <= watched.cache.used <= 4 * MB


def test_the_entry_unused_for_longest_goes_first():
    watched = Watched(int(2.5 * MB))
    for key in "abacab":
        watched.get(key)
    assert "".join(watched.computed) == "abcb"


def test_an_entry_larger_than_the_budget_is_served_and_pushes_nothing_out():
    watched = Watched(2 * MB)
    watched.get("small")
    assert watched.get("huge", 3 * MB)["huge"].nbytes == 3 * MB
    watched.get("small")
    assert watched.computed == ["small", "huge"]


def test_a_flood_of_tiny_entries_is_bounded_too():
    watched = Watched(MB)
    for key in range(1000):
        watched.get(key, 1)
    assert 0 < watched.bytes_alive < 100
