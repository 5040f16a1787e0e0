"""The nginx configuration of docs/classroom.md, with two servers, one of which is killed."""

import re
import socket
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path

import httpx
import psutil

from tests.support.browsers import opened_tab
from tests.support.programs import need
from tests.support.servers import running_server, wait_for

MANUAL = Path(__file__).parents[2] / "docs" / "classroom.md"
KEY = "one-long-shared-key"
TEMPORARY = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")


def start_nginx(stack: ExitStack, ports: dict[int, int]) -> None:
    sample = re.search(r"```nginx\n(.*?)```", MANUAL.read_text(), re.DOTALL)[1]
    for documented, free in ports.items():
        sample = sample.replace(f":{documented}", f":{free}")
    folder = stack.enter_context(tempfile.TemporaryDirectory())
    paths = "".join(f"{name}_temp_path {folder}/{name};" for name in TEMPORARY)
    whole = f"daemon off; pid {folder}/pid; events {{}} http {{ access_log off; {paths} {sample} }}"
    (config := Path(folder) / "nginx.conf").write_text(whole)
    nginx = subprocess.Popen([need("nginx"), "-e", f"{folder}/errors", "-c", config])
    stack.callback(nginx.wait)
    stack.callback(nginx.terminate)
    wait_for((Path(folder) / "pid").exists, "nginx")


def test_the_page_walks_behind_nginx_and_outlives_a_replica(browser):
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    url = f"http://127.0.0.1:{port}/walk"
    with ExitStack() as stack:
        options = ("--public-url", url, "--key", KEY, "--model", "shakespeare")
        servers = [stack.enter_context(running_server(*options)) for _ in range(2)]
        first, second = (httpx.URL(server.url).port for server in servers)
        start_nginx(stack, {8080: port, 8001: first, 8002: second})
        tab = stack.enter_context(opened_tab(browser, url))
        tab.open(key=KEY).press(*["ArrowRight"] * 8)
        assert not tab.faults, tab.faults

        tab.open(view="write", prompt="Go on. " * 40).page.click("#write-button")
        tab.page.wait_for_selector(".made >> nth=2")
        assert tab.text("#write-button") == "Stop"

        processes = [psutil.Process(server.process.pid) for server in servers]
        max(processes, key=lambda process: process.cpu_percent(0.1)).kill()  # the one that writes
        tab.page.get_by_text("The writing was cut short").wait_for()

        tab.open(prompt="Still here").press(*["ArrowRight"] * 8)
        assert tab.page.is_hidden("#notice")
