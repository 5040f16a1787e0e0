"""Work that nobody is waiting for is dropped."""

import asyncio
import http.client
import json
import threading

import httpx
import pytest
import uvicorn

from gptwalk.model.formats import native
from gptwalk.model.library import catalog
from gptwalk.server.app import create_app
from gptwalk.server.hosting.registry import Registry
from gptwalk.server.hosting.worker import Worker
from gptwalk.server.web import limits, sockets
from gptwalk.server.web.errors import BusyError
from gptwalk.server.web.options import ServerOptions
from tests.support.servers import wait_for
from tests.support.toys import toy_model


class Gated:
    """A real server in this process, whose model waits in its first block until it is let go."""

    def __init__(self, folder):
        native.write(toy_model(), folder)
        registry = Registry([catalog.resolve(str(folder))], "cpu")
        self._app = create_app(registry, ServerOptions("127.0.0.1", 0))
        self.gate = threading.Event()
        self.blocks_run = []  # (tokens, layer)
        self.received = self.answered = 0
        for block in registry.load(folder.name).result.result().model.network.blocks:
            block.attn_norm.register_forward_pre_hook(self._watcher(block.index))

    def _watcher(self, layer):
        def watch(module, inputs):
            self.blocks_run.append((inputs[0].shape[1], layer))
            assert self.gate.wait(60)

        return watch

    async def __call__(self, scope, receive, send):
        self.received += 1
        await self._app(scope, receive, send)
        self.answered += 1


@pytest.fixture
def gated(tmp_path):
    gated, [listener] = Gated(tmp_path / "toy"), sockets.listen("127.0.0.1", 0)
    gated.port = listener.getsockname()[1]
    server = uvicorn.Server(uvicorn.Config(gated, lifespan="off", log_config=None))
    thread = threading.Thread(target=server.run, args=([listener],))
    thread.start()
    yield gated
    gated.gate.set()
    server.should_exit = True
    thread.join()


def ask(gated, prompt):
    connection, before = http.client.HTTPConnection("127.0.0.1", gated.port), gated.received
    body = json.dumps({"model": "toy", "prompt": prompt})
    connection.request("POST", "/api/trace", body, {"Content-Type": "application/json"})
    wait_for(lambda: gated.received > before, "the request to arrive")
    return connection


def test_as_the_user_types_on_the_running_pass_stops_and_waiting_ones_never_start(gated):
    stale = [ask(gated, "a")]
    wait_for(lambda: gated.blocks_run, "the first block")
    stale += [ask(gated, "ab"), ask(gated, "abc")]
    wanted = ask(gated, "abcd")
    for connection in stale:
        connection.close()
    wait_for(lambda: gated.answered == 3, "the hang-ups to be noticed")
    gated.gate.set()
    assert json.load(wanted.getresponse())["text"] == "abcd"
    assert gated.blocks_run == [(1, 0), (4, 0), (4, 1), (4, 2)]
    assert json.load(ask(gated, "a").getresponse())["text"] == "a"


def test_the_server_answers_while_a_model_is_busy(gated):
    busy = ask(gated, "a")
    wait_for(lambda: gated.blocks_run, "the first block")
    assert httpx.get(f"http://127.0.0.1:{gated.port}/healthz", trust_env=False).status_code == 200
    gated.gate.set()
    assert busy.getresponse().status == 200


def test_a_failure_inside_the_model_is_an_error_of_the_usual_shape(gated):
    gated.gate = None  # the first block then fails
    response = ask(gated, "a").getresponse()
    assert (response.status, json.load(response)["error"]["type"]) == (500, "server_error")
    gated.gate = threading.Event()
    gated.gate.set()
    assert ask(gated, "a").getresponse().status == 200


def test_a_full_queue_turns_work_away_and_then_recovers(monkeypatch):
    monkeypatch.setattr(limits, "WAITING_JOBS", 2)
    worker, started, gate = Worker(), threading.Event(), threading.Event()

    async def scene():
        jobs = [asyncio.create_task(worker.run(lambda: started.set() or gate.wait(60)))]
        await asyncio.to_thread(started.wait, 60)
        jobs += [asyncio.create_task(worker.run(lambda n=n: n)) for n in (1, 2)]
        await asyncio.sleep(0)
        with pytest.raises(BusyError):
            await worker.run(lambda: 3)
        gate.set()
        return [*await asyncio.gather(*jobs), await worker.run(lambda: 4)]

    assert asyncio.run(scene()) == [True, 1, 2, 4]


def test_an_idle_thread_ends_and_no_job_is_lost_as_it_does(monkeypatch):
    monkeypatch.setattr("gptwalk.server.hosting.worker._IDLE_SECONDS", 0)
    worker = Worker()

    async def scene():
        return [
            await asyncio.wait_for(worker.run(threading.current_thread), 60) for _ in range(300)
        ]

    threads = asyncio.run(scene())
    wait_for(lambda: not any(thread.is_alive() for thread in threads), "the threads to end")
    assert asyncio.run(worker.run(threading.current_thread)) not in threads


def test_a_job_that_fails_does_not_end_the_thread():
    worker = Worker()
    with pytest.raises(ZeroDivisionError):
        asyncio.run(worker.run(lambda: 1 / 0))
    assert asyncio.run(worker.run(lambda: threading.current_thread().name)) == "worker"
