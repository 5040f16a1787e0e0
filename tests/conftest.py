import os
import tempfile

if "PYTEST_XDIST_WORKER" in os.environ:  # the workers fill the cores, so torch takes one
    os.environ["OMP_NUM_THREADS"] = "1"
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or each server would compile gptwalk afresh

import pytest
import torch
from hypothesis import settings

from gptwalk.model.formats import native
from gptwalk.model.loading import load
from tests.support.servers import running_server
from tests.support.toys import TOYS

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("quick")

_NO_GPU = pytest.mark.skipif(not torch.cuda.is_available(), reason="not run: no CUDA device here")


# A test that needs one of these is left out by --quick, as is one marked `slow`.
_SLOW_FIXTURES = {"server", "gpt2", "reference_gpt2"}


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="No browser, download or slow test.")


def pytest_ignore_collect(collection_path, config):
    """These take seconds just to import."""
    heavy = collection_path.name in ("browser", "test_schema.py")
    return (config.getoption("quick") and heavy) or None


def pytest_collection_modifyitems(config, items):
    def is_slow(item):
        return item.get_closest_marker("slow") or _SLOW_FIXTURES & set(item.fixturenames)

    if config.getoption("quick"):
        config.hook.pytest_deselected(items=[item for item in items if is_slow(item)])
        items[:] = [item for item in items if not is_slow(item)]


@pytest.fixture(scope="session", autouse=True)
def _own_home():
    """No test reads or writes the real user's models."""
    with tempfile.TemporaryDirectory() as folder:
        os.environ["GPTWALK_HOME"] = folder
        yield


@pytest.fixture(scope="session", params=["cpu", pytest.param("cuda", marks=_NO_GPU)])
def device(request):
    return request.param


@pytest.fixture(scope="session")
def gpt2():
    """Downloaded on first use. A failed download fails the test."""
    return load("gpt2", "cpu")


@pytest.fixture(scope="session")
def shakespeare():
    return load("shakespeare", "cpu")


@pytest.fixture(scope="session")
def reference_gpt2():
    from transformers import GPT2LMHeadModel

    model = GPT2LMHeadModel.from_pretrained("openai-community/gpt2", attn_implementation="eager")
    return model.eval().requires_grad_(False)


@pytest.fixture(scope="session")
def server(_own_home):
    with running_server("--model", "shakespeare", "--model", "gpt2", "--device", "cpu") as running:
        yield running
        assert "Traceback" not in running.log.read_text()


@pytest.fixture(scope="session")
def toy_server(_own_home, tmp_path_factory):
    """Serves each of `TOYS` under its name."""
    folder = tmp_path_factory.mktemp("toys")
    for name, make in TOYS.items():
        native.write(make(), folder / name)
    models = [f"--model={folder / name}" for name in TOYS]
    with running_server(*models, "--device", "cpu") as running:
        yield running
        assert "Traceback" not in running.log.read_text()
