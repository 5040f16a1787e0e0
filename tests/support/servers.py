"""Real gptwalk servers, in their own processes, for tests and benchmarks."""

import contextlib
import os
import re
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import httpx
import safetensors.torch

GPTWALK = [sys.executable, "-m", "gptwalk.server.cli"]


@dataclass
class Server:
    url: str  # with no final slash
    process: subprocess.Popen
    log: Path
    http: httpx.Client

    def post(self, path, **body):
        return self.http.post(path, json=body)

    def json(self, path, **body):
        response = self.post(path, **body)
        assert response.status_code == 200, response.text
        return response.json()

    def tensors(self, path, **body):
        response = self.post(path, **body)
        assert response.status_code == 200, response.text
        return safetensors.torch.load(response.content)

    def tensor(self, **body):
        return self.tensors("/api/tensor", **body)["values"]


def wait_for(condition, what, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"Gave up waiting for {what}"
        time.sleep(0.01)
    return result


@contextlib.contextmanager
def running_server(*arguments, env=None, wait=True, command=GPTWALK, cwd=None, verb="serve"):
    """`gptwalk serve` on a free loopback port. With `wait`, until its models are ready."""
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder) / "server.log"
        with log.open("w") as output:
            process = subprocess.Popen(
                [*command, verb, "--port", "0", "--no-browser", *map(str, arguments)],
                stdout=output,
                stderr=subprocess.STDOUT,
                env={**os.environ, **(env or {})},
                cwd=cwd or folder,
            )

        def alive():
            assert process.poll() is None, log.read_text()
            return True

        try:
            address = r"http://\S+:\d+"
            url = wait_for(lambda: re.search(address, log.read_text()) or not alive(), "a port")[0]
            with httpx.Client(base_url=url, timeout=120, trust_env=False) as http:
                if wait:
                    wait_for(lambda: alive() and http.get("/healthz").is_success, "models", 900)
                yield Server(url, process, log, http)
        finally:
            process.kill()
            process.wait()
