"""A stand-in for Hugging Face on this machine, which serves one folder as every repository."""

import contextlib
import hashlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class _Handler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        hub, name = self.server, self.path.rpartition("/")[2]
        hub.requests.append((self.command, name))
        path = hub.folder / name
        status = hub.next_statuses.pop((self.command, name), hub.status)
        data = path.read_bytes() if path.is_file() and status == 200 else b""
        self.send_response(status if path.is_file() else 404)
        for header in hub.headers.items():
            self.send_header(*header)
        self.send_header("Content-Length", str(len(data)))
        self.send_header("ETag", f'"{hashlib.sha256(data).hexdigest()}"')
        if not path.is_file() and not hub.is_mirror:
            self.send_header("X-Error-Code", "EntryNotFound")
        self.send_header("X-Repo-Commit", hub.revision)
        self.end_headers()
        return data

    def do_GET(self):
        data = self.do_HEAD()
        half = len(data) // 2 if self.path.endswith(".safetensors") else len(data)
        self.wfile.write(data[:half])
        if half < len(data):
            self.server.halfway()
            self.wfile.write(data[half:])

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def running_hub(folder, cache):
    """`env` points a new process at it. `halfway` is called in the middle of the weights."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as hub:
        hub.folder, hub.requests, hub.status, hub.halfway = folder, [], 200, lambda: None
        hub.is_mirror = False  # if so, a 404 does not say what is missing
        hub.next_statuses = {}  # by method and file, each given once
        hub.revision, hub.headers = "0" * 40, {"Retry-After": "0"}
        hub.env = {
            "HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}",
            "HF_HOME": str(cache),
            "HF_HUB_CACHE": str(cache / "hub"),
            "HF_HUB_DISABLE_IMPLICIT_TOKEN": "1",
            "HF_HUB_DISABLE_TELEMETRY": "1",
            "HF_HUB_ETAG_TIMEOUT": str(10**9),  # as it may be set for a slow mirror
            "HF_HUB_OFFLINE": "0",
            "no_proxy": "127.0.0.1",
        }
        threading.Thread(target=hub.serve_forever, args=(0.01,), daemon=True).start()
        yield hub
        hub.shutdown()
