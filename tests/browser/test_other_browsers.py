"""The main path through each view, in Debian's Firefox and WebKit."""

import contextlib
import os
import socket
import subprocess
from pathlib import Path

import pytest
from marionette_driver.marionette import Marionette
from selenium import webdriver

from tests.support.programs import need

PATH = Path(__file__).with_name("main_path.js").read_text()


@contextlib.contextmanager
def running(*command, **options):
    with subprocess.Popen(command, **options) as process:
        try:
            yield process
        finally:
            process.terminate()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as spare:
        return spare.getsockname()[1]


def in_firefox(url, folder):
    port = free_port()
    (folder / "user.js").write_text(f'user_pref("marionette.port", {port});')
    options = ("--headless", "--marionette", "--profile", folder)
    with running(need("firefox-esr"), *options, env=os.environ | {"HOME": str(folder)}):
        driver = Marionette("127.0.0.1", port=port)
        driver.start_session()
        driver.set_window_rect(width=1300, height=850)
        driver.navigate(url)
        found = driver.execute_async_script(PATH, sandbox=None, script_timeout=120_000)
        driver.delete_session()
        return found


def in_webkit(url, folder):
    with running(need("Xvfb"), "-displayfd", "1", stdout=subprocess.PIPE, text=True) as screen:
        env = os.environ | {"DISPLAY": f":{screen.stdout.readline().strip()}", "HOME": str(folder)}
        env["WEBKIT_DISABLE_COMPOSITING_MODE"] = "1"
        service = webdriver.WebKitGTKService(need("WebKitWebDriver"), env=env)
        with webdriver.WebKitGTK(webdriver.WebKitGTKOptions(), service) as driver:
            driver.set_window_size(1270, 850)
            driver.set_script_timeout(120)
            driver.get(url)
            return driver.execute_async_script(PATH)


@pytest.mark.parametrize("run", [in_firefox, in_webkit])
def test_every_view_says_what_it_says_in_chromium(run, tab, server, tmp_path):
    script = f"new Promise((done) => (function () {{ {PATH} }})(done))"
    expected = tab.open().page.evaluate(script)
    assert "failure" not in expected
    assert run(server.url, tmp_path) == expected
