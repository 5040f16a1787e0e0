"""Install gptwalk into .venv if need be, then run it. Needs nothing but Python.

python run.py [COMMAND] [OPTIONS]   gptwalk itself; with no command, serve the page and open it
python run.py test [OPTIONS]        the tests, with pytest's options; --quick takes under a minute
python run.py lint                  the linters and the type checks
python run.py bench NAME [OPTIONS]  one of the benchmarks in bench/
python run.py pictures              record the README's pictures from the real page
"""

import hashlib
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
CPU_WHEELS = "https://download.pytorch.org/whl/cpu"


class Environment:
    """A virtual environment with gptwalk in it. One that no longer works is made again."""

    def __init__(self, name: str, extra: str = "") -> None:
        self.folder = ROOT / name
        self.python = self.folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
        if not self._finds("pip", "annotationlib"):  # the second came with Python 3.14
            call(sys.executable, "-m", "venv", "--clear", self.folder)
        stamp, pins = (
            self.folder / f"installed-{extra}",
            digest("pyproject.toml", "constraints.txt"),
        )
        if not (holds(stamp, pins) and self._finds("gptwalk.model", "torch")):
            self._install(extra)
            for each in (stamp, self.folder / "installed-"):
                each.write_text(pins)

    def run(self, module: str, *arguments: str) -> None:
        call(self.python, "-m", module, *arguments, cwd=ROOT)

    def _finds(self, *modules: str) -> bool:
        script = f"import importlib.util as u; assert all(map(u.find_spec, {modules}))"
        try:
            return not subprocess.call([self.python, "-Ic", script], stderr=subprocess.DEVNULL)
        except OSError:
            return False

    def _install(self, extra: str) -> None:
        pip = [self.python, "-m", "pip", "install", "--constraint", "constraints.txt"]
        if sys.platform == "linux" and not shutil.which("nvidia-smi") and not self._finds("torch"):
            # PyPI's torch for Linux brings 5 GB of CUDA. It is used only if this build is missing.
            cpu = ["--no-deps", "--retries", "1", "--index-url", CPU_WHEELS, "torch"]
            subprocess.call([*pip, *cpu], cwd=ROOT)
        call(*pip, "--editable", f".[{extra}]" if extra else ".", cwd=ROOT)


def digest(*files: str) -> str:
    """Changes when the files do, or when the project is moved."""
    contents = [os.fsencode(ROOT), *((ROOT / file).read_bytes() for file in files)]
    return hashlib.sha256(b"".join(contents)).hexdigest()


def holds(file: Path, text: str) -> bool:
    return file.exists() and file.read_text() == text


def call(*command: "str | Path", cwd: "Path | None" = None) -> None:
    if status := subprocess.call(command, cwd=cwd):
        sys.exit(status)


def node(program: str, *arguments: str) -> None:
    if not (found := shutil.which(program)):
        sys.exit(f"The tests and the linters need Node.js, and {program} is not on the path.")
    call(found, *arguments, cwd=ROOT)


def for_testing() -> Environment:
    stamp, pins = ROOT / "node_modules" / ".installed", digest("package-lock.json")
    if not holds(stamp, pins):
        node("npm", "ci")
        stamp.write_text(pins)
    return Environment(".venv", "test")


def with_browser(environment: Environment) -> Environment:
    environment.run("tests.support.chromium")
    return environment


def main(arguments: "list[str]") -> None:
    task, rest = "".join(arguments[:1]), arguments[1:]
    if task == "test":
        environment = for_testing()
        if "--quick" not in rest:
            with_browser(environment).run("tests.support.programs")
        environment.run("pytest", "-n", "logical", "--maxprocesses=4", *rest)
    elif task == "lint":
        environment = for_testing()
        environment.run("ruff", "check", ".")
        environment.run("ruff", "format", "--check", ".")
        environment.run("mypy")
        call(environment.python.with_name("lint-imports"), cwd=ROOT)
        node("npx", "biome", "ci")
        node("npx", "tsc")
    elif task == "bench" and rest:
        # The peers hold `transformers` back, so they get an environment of their own.
        with_browser(Environment(".venv-bench", "bench")).run(f"bench.{rest[0]}", *rest[1:])
    elif task == "catalogue":
        Environment(".venv").run("docs.catalogue")
    elif task == "pictures":
        with_browser(for_testing()).run("docs.pictures.record")
    else:
        call(Environment(".venv").python, "-P", "-m", "gptwalk.server.cli", *arguments)


if __name__ == "__main__":
    if sys.version_info < (3, 14):
        sys.exit("gptwalk needs Python 3.14 or newer. Run this file with one, such as python3.14.")
    signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl-C reaches the child, which answers it
    main(sys.argv[1:])
