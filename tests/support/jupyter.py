"""A real JupyterLab on a loopback port, with settings and kernels of its own."""

import contextlib
import json
import os
import subprocess
import sys

import nbformat

from tests.support.servers import wait_for

TOKEN = "a-token-for-tests"


def write_notebook(path, *sources):
    cells = [nbformat.v4.new_code_cell(source) for source in sources]
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": kernel}), path)


@contextlib.contextmanager
def jupyterlab(folder):
    """Serves `folder`/notebooks. Yields the address and the process."""
    kinds = ("JUPYTER_CONFIG", "JUPYTER_DATA", "JUPYTER_RUNTIME", "JUPYTERLAB_WORKSPACES")
    env = {f"{kind}_DIR": str(folder / kind) for kind in kinds} | {"IPYTHONDIR": str(folder / "ip")}
    (folder / "notebooks").mkdir()
    options = [
        "--no-browser", "--allow-root", "--ip=127.0.0.1", "--port=0", "--expose-app-in-browser",
        f"--IdentityProvider.token={TOKEN}", f"--ServerApp.root_dir={folder / 'notebooks'}",
        # Each of these would otherwise ask the internet.
        "--LabApp.news_url=None", "--LabApp.extension_manager=readonly",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    ]  # fmt: skip
    with (folder / "lab.log").open("w") as log:
        command = [sys.executable, "-m", "jupyterlab", *options]
        process = subprocess.Popen(command, env=os.environ | env, stdout=log, stderr=log)

    def port():
        assert process.poll() is None, (folder / "lab.log").read_text()
        for file in (folder / "JUPYTER_RUNTIME").glob("jpserver-*.json"):
            with contextlib.suppress(ValueError):  # it is being written
                return json.loads(file.read_text())["port"]

    try:
        yield f"http://127.0.0.1:{wait_for(port, 'JupyterLab')}", process
    finally:
        process.terminate()  # it ends its kernels
        process.wait()
