import hashlib
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from gptwalk.model.base.errors import DownloadError
from gptwalk.model.training import sources

PLAY = b"First Citizen:\nSpeak, speak.\n"


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests += 1
        self.send_response(self.server.status)
        self.send_header("Content-Length", str(len(PLAY)))
        self.end_headers()
        self.wfile.write(self.server.body)

    def log_message(self, *_):
        pass


@pytest.fixture
def host(tmp_path, monkeypatch):
    with HTTPServer(("127.0.0.1", 0), _Handler) as host:
        host.requests, host.status, host.body = 0, 200, PLAY
        threading.Thread(target=host.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("GPTWALK_HOME", str(tmp_path))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(sources, "SHAKESPEARE_URL", f"http://127.0.0.1:{host.server_port}/")
        monkeypatch.setattr(sources, "SHAKESPEARE_SHA256", hashlib.sha256(PLAY).hexdigest())
        yield host
        host.shutdown()


def fetched():
    return "".join(sources.tiny_shakespeare().pieces).encode()


def test_shakespeare_is_downloaded_once(host):
    assert fetched() == fetched() == PLAY
    assert host.requests == 1


def test_a_damaged_copy_is_downloaded_again(host):
    fetched()
    sources.shakespeare_path().write_bytes(PLAY[:5])
    assert fetched() == PLAY
    assert host.requests == 2


@pytest.mark.parametrize(
    ("status", "body", "cause"),
    [(200, PLAY.upper(), "SHA-256"), (200, PLAY[:5], "closed"), (404, PLAY, "Not Found")],
    ids=["altered", "cut short", "missing"],
)
def test_a_bad_download_is_explained_and_not_kept(host, status, body, cause):
    host.status, host.body = status, body
    with pytest.raises(DownloadError, match=cause):
        fetched()
    assert not sources.shakespeare_path().exists()


def test_pythons_own_text_is_enough_to_train_on():
    text = "".join(sources.python_docs().pieces)
    assert len(text) > 300_000
    assert "statement" in text
