"""`gptwalk serve`, as a user starts it."""

import signal
import socket
import subprocess
import sys

import pytest

from gptwalk.model.base.errors import UserError
from gptwalk.model.formats import native
from gptwalk.server.cli import main
from gptwalk.server.web import sockets
from tests.support.servers import GPTWALK, wait_for
from tests.support.toys import toy_model


@pytest.fixture
def taken():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield listener.getsockname()[1]


@pytest.mark.slow
def test_with_no_command_it_serves_on_loopback_opens_the_browser_and_ends_on_ctrl_c(
    tmp_path, monkeypatch
):
    browser, opened = tmp_path / "browser", tmp_path / "opened"
    browser.write_text(f'#!/bin/sh\necho "$1" > {opened}.new && mv {opened}.new {opened}\n')
    browser.chmod(0o755)
    monkeypatch.setenv("BROWSER", str(browser))
    with subprocess.Popen(
        [*GPTWALK, "--port", "0"],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            announced, ready = process.stdout.readline(), process.stdout.readline()
            url = wait_for(lambda: opened.exists() and opened.read_text().strip(), "the browser")
        finally:
            process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.communicate(timeout=60)[0]
    assert url.startswith("http://127.0.0.1:")
    assert url in announced
    assert ready.startswith("shakespeare is ready")


def test_a_port_in_use_is_passed_over_unless_it_was_asked_for(taken, monkeypatch):
    monkeypatch.setattr(sockets, "FIRST_PORT", taken)
    with sockets.listen("127.0.0.1", None)[0] as listener:
        assert listener.getsockname()[1] > taken
    with pytest.raises(UserError, match=f"port {taken}: Address already in use.*--port"):
        sockets.listen("127.0.0.1", taken)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--model shakespere", "no model or folder called 'shakespere'"),
        ("--public-url talk.example", "must start with http"),
        ("--model monday/poet --model tuesday/poet", "under one name"),
    ],
)
def test_a_mistake_ends_the_command_with_a_sentence(arguments, cause, tmp_path, monkeypatch):
    for day in ("monday", "tuesday"):
        native.write(toy_model(), tmp_path / day / "poet")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["gptwalk", "serve", "--port", "0", *arguments.split()])
    with pytest.raises(SystemExit, match=f"^gptwalk: .*{cause}"):
        main()


@pytest.mark.slow
def test_ctrl_c_during_the_first_imports_prints_no_traceback(tmp_path):
    (tmp_path / "typer.py").write_text("raise KeyboardInterrupt")
    ended = subprocess.run(GPTWALK, cwd=tmp_path, capture_output=True)
    assert (ended.returncode, ended.stderr) == (130, b"")
