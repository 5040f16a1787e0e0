import asyncio
import re

import httpx
import openai
import pytest
from starlette.responses import Response

from gptwalk.model.library import catalog
from gptwalk.server.app import create_app
from gptwalk.server.hosting.registry import Registry
from gptwalk.server.web import limits
from gptwalk.server.web.access import Gate, Keys
from gptwalk.server.web.options import ServerOptions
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
        "/api/talks/delete": {"name": "a"},
        "/api/models/rename": {"model": "a", "name": "b"},
        "/api/models/delete": {"model": "a"},
        "/api/export": {},
        "/v1/completions": ASK | {"n": 5},
    }.items():
        assert status(shared, KEYS.audience, path, body) == 403, path


def test_the_audience_sees_neither_notes_nor_the_presenters_key(shared):
    for key, sees in ((KEYS.presenter, True), (KEYS.audience, False)):
        tour = shared.http.post("/api/talks/open", json={"name": "tour"}, headers=bearer(key))
        assert ("The next clicks show" in tour.text) == sees
        access = shared.http.get("/api/access", headers=bearer(key))
        assert access.json()["invitation"] == f"https://talk.example/walk/#key={KEYS.audience}"
        assert KEYS.presenter not in access.text


@pytest.mark.slow
def test_a_shared_server_prints_a_key_that_outlives_a_restart(tmp_path):
    keys, env = [], {"GPTWALK_HOME": str(tmp_path)}
    for _ in range(2):
        with running_server("--public-url", "https://talk.example", env=env) as server:
            keys.append(key := re.search(r"#key=(\S{24})", server.log.read_text())[1])
            assert [status(server, each, "/api/trace") for each in (key, key[:-1])] == [200, 401]
    assert keys[0] == keys[1]
    assert (tmp_path / "key.json").stat().st_mode & 0o077 == 0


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


@pytest.mark.parametrize(
    ("address", "public_url", "headers", "role"),
    [
        ("127.0.0.1", None, {}, "presenter"),
        ("::1", None, {}, "presenter"),
        ("192.0.2.7", None, {}, "audience"),
        ("192.0.2.7", None, {"Host": "localhost"}, "audience"),
        ("192.0.2.7", "https://talk.example", {}, "audience"),
        ("192.0.2.7", "https://talk.example", {"Host": "talk.example"}, "presenter"),
        ("192.0.2.7", "https://talk.example", {"X-Forwarded-For": "192.0.2.8"}, "presenter"),
    ],
)
def test_the_presenters_key_counts_only_where_it_cannot_be_overheard(
    address, public_url, headers, role
):
    app = create_app(
        Registry([catalog.resolve("bigram")], "cpu"), ServerOptions("0.0.0.0", 80, public_url, KEYS)
    )

    async def ask():
        client = httpx.AsyncClient(transport=httpx.ASGITransport(app, client=(address, 5)))
        sent = bearer(KEYS.presenter) | headers
        paths = ("access", "talks")
        return [await client.get(f"http://192.0.2.1/api/{path}", headers=sent) for path in paths]

    access, talks = asyncio.run(ask())
    assert access.json()["role"] == role
    if role == "audience":
        assert (talks.status_code, "plain HTTP" in talks.text) == (403, True)
        assert "plain HTTP" in access.json()["note"]


def test_the_presenters_link_is_on_loopback_whatever_the_host():
    assert {ServerOptions(host, 80).own_url for host in ("0.0.0.0", "192.0.2.1")} == {
        "http://127.0.0.1:80/"
    }


def test_a_client_in_a_container_is_let_in_only_with_a_key(shared, toy_server):
    host = {"Host": "host.docker.internal:8000"}
    assert "--key" in toy_server.http.get("/v1/models", headers=host).json()["error"]["message"]
    assert shared.http.get("/v1/models", headers=host).status_code == 401
    assert shared.http.get("/v1/models", headers=host | bearer(KEYS.audience)).status_code == 200
