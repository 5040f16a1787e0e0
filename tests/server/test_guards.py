import asyncio
import socket
from urllib.parse import urlsplit

import httpx
import pytest
from starlette.responses import Response

from gptwalk.server.web import assets
from gptwalk.server.web.guards import SameSiteOnly

ASK = {"model": "toy", "prompt": "abc"}


def status(listening_on, headers, public_url=None):
    """What a guard in front of an empty app answers. No socket is opened."""

    async def ask():
        transport = httpx.ASGITransport(SameSiteOnly(Response(), listening_on, public_url, False))
        async with httpx.AsyncClient(transport=transport) as client:
            return (await client.get("http://localhost/", headers=headers)).status_code

    return asyncio.run(ask())


@pytest.mark.parametrize(
    ("headers", "expected"),
    [
        ({}, 200),
        ({"Origin": "http://127.0.0.1:{port}"}, 200),
        ({"Host": "localhost:{port}", "Origin": "http://localhost:{port}"}, 200),
        ({"Host": "[::1]:{port}"}, 200),
        ({"Origin": "https://other.example"}, 403),
        ({"Origin": "null"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "http://127.0.0.1:{port}.other.example"}, 403),
        ({"Host": "rebound.example:{port}"}, 403),
        ({"Host": "rebound.example:{port}", "Origin": "http://rebound.example:{port}"}, 403),
        ({"Host": "localhost.rebound.example"}, 403),
        ({"Host": "rebound.example", "Origin": "http://127.0.0.1:{port}"}, 403),
    ],
    ids=str,
)
def test_another_site_cannot_call_the_server(headers, expected, toy_server):
    port = urlsplit(toy_server.url).port
    headers = {name: value.format(port=port) for name, value in headers.items()}
    responses = [
        toy_server.http.post("/api/trace", json=ASK, headers=headers),
        toy_server.http.get("/healthz", headers=headers),
        toy_server.http.get("/static/js/core/dom.js", headers=headers),
    ]
    assert [response.status_code for response in responses] == [expected] * 3
    assert not any("access-control-allow-origin" in response.headers for response in responses)


def test_a_server_on_the_network_answers_to_addresses_and_its_own_name_only():
    for host in ("192.0.2.7:8000", "[2001:db8::7]:8000", f"{socket.gethostname()}.local:8000"):
        assert status("0.0.0.0", {"Host": host, "Origin": f"http://{host}"}) == 200
        assert status("127.0.0.1", {"Host": host}) == 403
    assert status("0.0.0.0", {"Host": "rebound.example:8000"}) == 403
    assert status("0.0.0.0", {"Host": "192.0.2.7:8000", "Origin": "http://192.0.2.8:8000"}) == 403


@pytest.mark.parametrize("url", ["https://Talk.example/walk/", "https://talk.example:443"])
@pytest.mark.parametrize("host", ["talk.example", "127.0.0.1:8000"], ids=["kept", "rewritten"])
def test_a_public_url_is_let_in_whatever_the_proxy_does_with_the_host(host, url):
    headers = {"Host": host, "Origin": "https://talk.example"}
    assert status("127.0.0.1", headers, url) == 200
    assert status("127.0.0.1", headers) == 403
    assert status("127.0.0.1", headers | {"Origin": "https://other.example"}, url) == 403


@pytest.mark.parametrize("path", ["/static/%2e%2e/pyproject.toml", "/static/..%2fLICENSE", "/docs"])
def test_only_the_pages_own_files_are_served(path, toy_server):
    assert toy_server.http.get(path).status_code == 404


def test_the_pages_files_come_packed_or_plain_and_are_asked_about_before_reuse(toy_server):
    path = "/static/js/core/dom.js"
    own = assets.lean((assets.STATIC / "js/core/dom.js").read_text("utf-8")).encode()
    packed, plain = (
        toy_server.http.get(path, headers={"Accept-Encoding": each})
        for each in ("gzip", "identity")
    )
    assert packed.content == plain.content == own
    assert packed.num_bytes_downloaded < plain.num_bytes_downloaded == len(own)
    assert packed.headers["Cache-Control"] == "no-cache"
    known = {"If-None-Match": packed.headers["ETag"]}
    assert toy_server.http.get(path, headers=known).status_code == 304
    assert toy_server.http.get("/static/js/main.js", headers=known).status_code == 200
