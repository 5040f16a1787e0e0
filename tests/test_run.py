"""run.py keeps a working environment, and makes a broken one again."""

import importlib.util
import os
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow


@pytest.fixture
def run(tmp_path, monkeypatch):
    """run.py for a project in `tmp_path`. Installing only notes itself, and adds empty modules."""
    spec = importlib.util.spec_from_file_location("run", Path(__file__).parent.parent / "run.py")
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    module.ROOT, module.installs = tmp_path, []
    for name in ("pyproject.toml", "constraints.txt"):
        (tmp_path / name).touch()

    def install(environment, extra):
        module.installs.append(extra)
        for name in ("gptwalk/model", "torch"):
            (next(environment.folder.glob("**/site-packages")) / name).mkdir(0o755, True, True)

    monkeypatch.setattr(module.Environment, "_install", install)
    return module


def test_it_installs_once_and_again_after_a_change_or_a_break(run, tmp_path):
    python = run.Environment(".venv").python
    run.Environment(".venv")
    assert len(run.installs) == 1
    (tmp_path / "constraints.txt").write_text("torch==99")
    run.Environment(".venv")
    python.unlink()
    python.symlink_to("a-python-that-was-removed")
    assert os.access(run.Environment(".venv").python, os.X_OK)
    assert len(run.installs) == 3
