import asyncio
import re
import threading

import httpx
import openai
import pytest
from starlette.responses import Response

from gptwalk.server import limits
from gptwalk.server.access import Gate, Keys
from gptwalk.server.callers import ROLE
from gptwalk.server.worker import Worker
from tests.support.servers import running_server

KEYS = Keys("a-presenters-key")
ASK = {"model": "shakespeare", "prompt": "My secret"}


def bearer(key):
    return {"Authorization": f"Bearer {key}"}


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    env = {"GPTWALK_KEY": KEYS.presenter, "HF_HOME": str(tmp_path_factory.mktemp("no-models"))}
    with running_server("--public-url", "https://talk.example/walk", env=env) as server:
        yield server
        assert not re.search(f"{KEYS.presenter}|{KEYS.audience}|secret", server.log.read_text())


def status(server, key, path, body=ASK):
    return server.http.post(path, json=body, headers=bearer(key)).status_code


def test_without_a_key_only_the_pages_own_code_is_served(shared):
    paths = shared.http.get("/openapi.json", headers=bearer(KEYS.presenter)).json()["paths"]
    for path in {*paths, "/openapi.json"} - {"/healthz"}:
        for headers in ({}, bearer("wrong"), {"Authorization": "Bearer é".encode()}):
            assert shared.http.post(path, json=ASK, headers=headers).status_code == 401, path
    policy = shared.http.get("/").headers["content-security-policy"]
    assert policy.startswith("default-src 'self';")


def test_the_audience_explores_and_writes_and_nothing_more(shared):
    client = openai.OpenAI(base_url=f"{shared.url}/v1", api_key=KEYS.audience)
    assert client.completions.create(**ASK, max_tokens=3).choices[0].text
    assert status(shared, KEYS.audience, "/api/trace") == 200
    for path, body in {
        "/api/training/start": {"source": "python"},
        "/api/training/stop": {"name": "a"},
        "/api/training/delete": {"name": "a"},
        "/api/models/import": {},
        "/api/models/load": {"model": "gpt2"},
        "/api/talks/new": {"title": "a"},
        "/api/talks/save": {},
        "/api/export": {},
        "/v1/completions": ASK | {"n": 5},
    }.items():
        assert status(shared, KEYS.audience, path, body) == 403, path


def test_the_audience_sees_neither_notes_nor_the_presenters_key(shared):
    for key, sees in ((KEYS.presenter, True), (KEYS.audience, False)):
        tour = shared.http.post("/api/talks/open", json={"name": "tour"}, headers=bearer(key))
        assert ("Two more clicks" in tour.text) == sees
        access = shared.http.get("/api/access", headers=bearer(key))
        assert access.json()["invitation"] == f"https://talk.example/walk/#key={KEYS.audience}"
        assert KEYS.presenter not in access.text


def test_a_shared_server_makes_a_key_and_prints_it_in_the_link():
    with running_server("--public-url", "https://talk.example") as server:
        key = re.search(r"#key=(\S{24})", server.log.read_text())[1]
        assert [status(server, each, "/api/trace") for each in (key, key[:-1])] == [200, 401]


def test_a_forwarded_request_is_refused_unless_a_proxy_is_expected(shared, toy_server):
    forwarded = {"X-Forwarded-For": "192.0.2.7"}
    assert "--public-url" in toy_server.http.get("/healthz", headers=forwarded).text
    assert shared.http.get("/healthz", headers=forwarded).status_code == 200


def test_one_student_cannot_fill_the_queue_and_all_cannot_shut_the_presenter_out(monkeypatch):
    monkeypatch.setattr(limits, "CLIENT_REQUESTS", 2)
    monkeypatch.setattr(limits, "AUDIENCE_REQUESTS", 3)
    done = asyncio.Event()

    async def slow(scope, receive, send):
        await done.wait()
        await Response()(scope, receive, send)

    async def crowd():
        client = httpx.AsyncClient(transport=httpx.ASGITransport(Gate(slow, KEYS)))

        def ask(name, key=KEYS.audience):
            headers = bearer(key) | {"Gptwalk-Client": name}
            return asyncio.ensure_future(client.get("http://localhost/api/trace", headers=headers))

        asks = [*map(ask, "aaabc"), ask("p", KEYS.presenter)]
        await asyncio.wait([asks[2], asks[4]])
        done.set()
        return [each.status_code for each in [*await asyncio.gather(*asks), await ask("a")]]

    assert asyncio.run(crowd()) == [200, 200, 429, 200, 429, 200, 200]


def test_the_presenters_job_runs_before_those_waiting_and_inside_one_under_way():
    worker, order = Worker("test"), []
    began, queued = threading.Event(), threading.Event()

    def long():
        began.set()
        queued.wait()
        worker.checkpoint()
        order.append("long")

    async def ask(role, work):
        ROLE.set(role)
        await worker.run(work)

    async def crowd():
        asks = [asyncio.ensure_future(ask("audience", long))]
        await asyncio.to_thread(began.wait)
        for role in ("audience", "presenter"):
            asks.append(asyncio.ensure_future(ask(role, lambda role=role: order.append(role))))
        await asyncio.sleep(0)
        queued.set()
        await asyncio.gather(*asks)

    asyncio.run(crowd())
    assert order == ["presenter", "long", "audience"]
