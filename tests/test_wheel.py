"""What a user installs."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from tests.support.servers import running_server

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[1]
FOLDERS = ["lab", "model", "server", "static", "templates", "checkpoints"]
SHIPPED = {
    ".toml",
    ".txt",
    ".md",
    ".py",
    ".typed",
    ".js",
    ".ts",
    ".css",
    ".svg",
    ".html",
    ".json",
    ".safetensors",
}
LITTER = ["checkpoints/shakespeare/resume.pt", "static/.DS_Store", "model/__pycache__/gpt.pyc"]


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A copy of the project, with what working in it leaves behind."""
    copy = tmp_path_factory.mktemp("source") / "gptwalk"
    bulky = shutil.ignore_patterns(
        ".git", ".venv*", "src", "node_modules", ".*_cache", "__pycache__"
    )
    shutil.copytree(ROOT, copy, symlinks=True, ignore=bulky)
    for name in LITTER:
        (copy / name).parent.mkdir(exist_ok=True)
        (copy / name).touch()
    return copy


@pytest.fixture(scope="module")
def wheel(source):
    """Built by way of a source archive, as for a release."""
    subprocess.run([sys.executable, "-m", "build", "--no-isolation", source], check=True)
    [path] = (source / "dist").glob("*.whl")
    return path


def test_the_wheel_holds_the_six_folders_and_nothing_else(source, wheel):
    packed = {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name}
    files = [path for folder in FOLDERS for path in (source / folder).rglob("*") if path.is_file()]
    names = {path.relative_to(source).as_posix() for path in files} - set(LITTER)
    assert packed == {f"gptwalk/{name}" for name in names}
    assert {Path(name).suffix for name in packed} <= SHIPPED
    assert wheel.stat().st_size < 25 * 10**6


def test_installed_it_runs_from_a_folder_that_has_a_model_py_of_its_own(wheel, tmp_path):
    target, folder = tmp_path / "installed", tmp_path / "work"
    install = ["install", "--no-deps", "--no-index", "--target", target, wheel]
    subprocess.run([sys.executable, "-m", "pip", *install], check=True)
    folder.mkdir()
    for name in ("model.py", "server.py"):
        (folder / name).write_text("raise SystemExit('This is not gptwalk.')")
    # These marks come back only if the installed copy is served, and not the checkout.
    for name in ("static/js/core/dom.js", "templates/page.html"):
        with (target / "gptwalk" / name).open("a") as file:
            file.write("the installed copy")
    (target / "gptwalk/checkpoints/bigram").rename(target / "gptwalk/checkpoints/installed")
    env, command = {"PYTHONPATH": f"{folder}:{target}"}, [target / "bin" / "gptwalk"]
    with running_server(command=command, env=env, cwd=folder) as server:
        for path in ("/", "/static/js/core/dom.js"):
            assert server.http.get(path).text.endswith("the installed copy")
        for model in ("shakespeare", "installed"):
            assert server.json("/api/trace", model=model, prompt="To be")["listings"]
    subprocess.run([*command, "exercise", "mask"], env=os.environ | env, cwd=folder, check=True)
    assert "def causal_mask" in (folder / "mask.py").read_text()


def test_a_checkout_without_links_installs_in_place_and_runs_beside_a_model_py(source, tmp_path):
    assert not [path for path in source.rglob("*") if path.is_symlink()]
    target = tmp_path / "installed"
    install = ["install", "--no-deps", "--no-build-isolation", "--target", target, "-e", source]
    subprocess.run([sys.executable, "-m", "pip", *install], check=True)
    (tmp_path / "model.py").write_text("MINE = True")
    [added] = target.glob("*.pth")
    script = (
        f"import sys; sys.path.insert(1, {added.read_text().strip()!r})\n"
        "from model import MINE\n"
        "from gptwalk.model.library import catalog\n"
        "print(catalog.resolve('bigram').location)"
    )
    found = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    assert Path(found.strip()) == source / "checkpoints" / "bigram"
