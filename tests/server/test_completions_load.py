"""The server under strain: overload, hang-ups, clients that stop reading, failures and Ctrl-C."""

import http.client
import json
import signal
import socket
import sys
import threading
from types import SimpleNamespace

import httpx
import openai
import pytest
import torch
import uvicorn

from gptwalk.model.formats import native
from gptwalk.model.library import catalog
from gptwalk.server.app import create_app
from gptwalk.server.hosting.registry import Registry
from gptwalk.server.web import limits, sockets
from gptwalk.server.web.options import ServerOptions
from tests.support.clients import openai_client, plain_continuation, refusal
from tests.support.servers import running_server, wait_for
from tests.support.toys import toy_model

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")
ENDLESS = {"n": limits.CHOICES, "max_tokens": 4096}  # far more than a test waits for
BULKY = {"n": 32, "max_tokens": 25, "logprobs": 20, "stream": True}  # more than the buffers hold
BUFFER = 4096
# A shell starts background commands with Ctrl-C ignored, and their children inherit that.
HEED_CTRL_C = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler); "
GPTWALK = [sys.executable, "-c", HEED_CTRL_C + "from gptwalk.server.cli import main; main()"]


@pytest.fixture
def inside(tmp_path):
    """A real server in this process, so that its engine can be watched."""
    native.write(toy_model(), tmp_path / "toy")
    registry = Registry([catalog.resolve(str(tmp_path / "toy"))], "cpu")
    served, [listener] = registry.load("toy").result.result(), sockets.listen("127.0.0.1", 0)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, BUFFER)
    url = f"http://127.0.0.1:{listener.getsockname()[1]}"
    app = create_app(registry, ServerOptions("127.0.0.1", 0))
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, timeout_graceful_shutdown=1))
    thread = threading.Thread(target=server.run, args=([listener],))
    thread.start()
    yield SimpleNamespace(url=url, engine=served.engine, tasks=server.server_state.tasks)
    server.should_exit = True
    thread.join()


def sent(server, model="toy", **fields):
    """A connection whose request has gone out, and whose answer nobody is reading yet."""
    url = httpx.URL(server.url)
    connection = http.client.HTTPConnection(url.host, url.port)
    connection.sock = socket.socket()
    connection.sock.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, BUFFER)
    connection.sock.connect((url.host, url.port))
    body = json.dumps({"model": model, "prompt": "a", **fields})
    connection.request("POST", "/v1/completions", body, {"Content-Type": "application/json"})
    return connection


def assert_it_answers(server):
    with openai_client(server) as client:
        reply = client.completions.create(model="toy", prompt="abc", seed=1)
    assert reply.choices[0].text == plain_continuation(toy_model(), "abc", 16, seed=1)


@pytest.mark.parametrize("stream", [False, True])
def test_a_hang_up_stops_the_work_and_frees_its_slots(inside, stream):
    engine, connection = inside.engine, sent(inside, stream=stream, **ENDLESS)
    wait_for(lambda: engine.tokens_read, "the work to start")
    connection.close()
    wait_for(lambda: not engine.busy, "the work to stop")
    assert len(engine.cache.free) == len(engine.cache.slots)
    assert engine.tokens_read < ENDLESS["n"] * ENDLESS["max_tokens"]


@pytest.mark.parametrize("stream", [False, True])
def test_overload_gets_429_with_retry_after_until_there_is_room(inside, stream):
    hogs = [sent(inside, **ENDLESS) for _ in range(limits.WAITING_COMPLETIONS // limits.CHOICES)]
    wait_for(lambda: inside.engine.load == limits.WAITING_COMPLETIONS, "the queue to fill")
    with openai_client(inside) as client, pytest.raises(openai.RateLimitError) as raised:
        client.completions.create(model="toy", prompt="a", stream=stream)
    assert raised.value.response.headers["retry-after"] == "1"
    assert refusal(raised.value.response, 429)["code"] == "server_busy"
    hogs.pop().close()
    wait_for(lambda: inside.engine.load <= limits.CHOICES, "the hang-up to be noticed")
    assert_it_answers(inside)
    hogs.pop().close()


def test_the_page_is_served_while_the_engine_is_full(inside):
    hog = sent(inside, **ENDLESS)
    wait_for(lambda: inside.engine.tokens_read, "the work to start")
    body = {"model": "toy", "prompt": "abc"}
    reply = httpx.post(f"{inside.url}/api/trace", json=body, trust_env=False, timeout=60)
    assert (reply.json()["text"], inside.engine.busy) == ("abc", True)
    hog.close()


def test_a_client_that_stops_reading_blocks_nobody_and_loses_nothing(inside):
    stalled = sent(inside, **BULKY)
    wait_for(lambda: inside.engine.tokens_read and not inside.engine.busy, "its work to end")
    assert_it_answers(inside)
    assert inside.tasks  # its response is still being sent
    lines = stalled.getresponse().read().decode().split("\n\n")
    assert (len(lines), lines[-2]) == (BULKY["n"] * BULKY["max_tokens"] + 2, "data: [DONE]")


def test_a_client_that_never_reads_is_dropped_and_can_tell(inside, monkeypatch):
    monkeypatch.setattr(limits, "STALLED_SECONDS", 0.05)
    stalled = sent(inside, **{**BULKY, "max_tokens": 1500})
    wait_for(lambda: inside.engine.tokens_read, "the work to start")
    wait_for(lambda: not inside.tasks and not inside.engine.busy, "it to be dropped")
    with pytest.raises(http.client.IncompleteRead):
        stalled.getresponse().read()


def test_an_upload_that_stalls_is_refused_and_frees_its_turn(inside, monkeypatch):
    monkeypatch.setattr(limits, "STALLED_SECONDS", 0.05)
    stalled = http.client.HTTPConnection(inside.url.removeprefix("http://"), timeout=30)
    headers = {"Content-Type": "multipart/form-data; boundary=x", "Content-Length": "999"}
    stalled.request("POST", "/api/models/import", b"--x\r\n", headers)
    assert b"cut short" in stalled.getresponse().read()
    assert httpx.post(f"{inside.url}/api/models/import", trust_env=False).status_code == 400


def test_a_failure_in_the_model_reaches_its_own_client_only(inside):
    [token] = inside.engine.model.encode("🙂")

    def poison(module, inputs, vectors):
        return vectors.masked_fill((inputs[0] == token)[..., None], torch.nan)

    neighbour = sent(inside, max_tokens=300, seed=2, logit_bias={token: -100})
    hook = inside.engine.model.network.token_table.register_forward_hook(poison)
    fields, texts = {"model": "toy", "prompt": "a", "logit_bias": {token: 100}}, []
    with openai_client(inside) as client:
        with pytest.raises(openai.InternalServerError, match="not finite"):
            client.completions.create(**fields)
        with pytest.raises(openai.APIError, match="not finite"):
            texts.extend(
                c.choices[0].text for c in client.completions.create(stream=True, **fields)
            )
    assert texts == ["🙂"]
    assert len(json.load(neighbour.getresponse())["choices"][0]["text"]) == 300
    hook.remove()
    assert_it_answers(inside)


@pytest.mark.parametrize("precision", ["exact", "fast"])
@pytest.mark.slow
def test_ctrl_c_ends_the_server_cleanly_in_mid_completion_and_the_clients_can_tell(precision):
    with running_server("--device", "cpu", "--precision", precision, command=GPTWALK) as server:
        waiting = sent(server, "shakespeare", **ENDLESS)
        with openai_client(server) as client:
            stream = client.completions.create(
                model="shakespeare", prompt="a", stream=True, **ENDLESS
            )
            next(stream)
            server.process.send_signal(signal.SIGINT)
            with pytest.raises(openai.APIError, match="stopping"):
                list(stream)
        assert waiting.getresponse().status == 503
        assert server.process.wait(60) in (0, 130)
        assert "Traceback" not in server.log.read_text()


@pytest.mark.slow
def test_ctrl_c_while_a_model_loads_does_not_crash():
    with running_server("--model", "gpt2", wait=False, command=GPTWALK) as server:
        server.http.get("/healthz")
        server.process.send_signal(signal.SIGINT)
        assert server.process.wait(60) in (0, 130), server.log.read_text()
