"""`gptwalk serve --public`: what a visitor with no key can reach, and how much of it."""

import asyncio
import json
import re
import sys
import tomllib
from pathlib import Path

import httpx
import pytest
from hypothesis import given
from hypothesis import strategies as st
from starlette.responses import Response
from typer.testing import CliRunner

from gptwalk.model.formats import native
from gptwalk.model.library import catalog
from gptwalk.server.app import create_app
from gptwalk.server.cli.commands import app as commands
from gptwalk.server.hosting.registry import Registry
from gptwalk.server.web import limits
from gptwalk.server.web.access import Gate, Keys
from gptwalk.server.web.callers import CALLER, Site
from gptwalk.server.web.options import ServerOptions
from gptwalk.server.web.visitors import Allowance
from tests.support.clients import refusal
from tests.support.servers import running_server
from tests.support.toys import toy_model

KEYS = Keys("the-owners-own-key")
OWNER = {"Authorization": f"Bearer {KEYS.presenter}"}
TALK = """format = "gptwalk-talk"
version = 1
title = "{}"
[[scene]]
title = "a"
notes = "hush-notes"
"""
# A value for each field that a route requires, so that a request gets past validation.
FIELDS = {
    "prompt": "To be", "source": "To me", "step": "attn.weights", "layer": 0, "row": 1, "token": 1,
    "id": 1, "max_tokens": 2, "tokens": [1], "question": "a", "input": "a", "scene": 0,
    "messages": [{"role": "user", "content": "a"}], "lesson": "letters", "figure": "a",
}  # fmt: skip
OPEN = re.compile(
    r"/(healthz|v1/.*|tokenize|detokenize|tokenizer_info|api/(access|models|models/load|chat_prompt"
    r"|trace|tensor|cell|operation|predictions|heads|attended|flow|map|backflow|meaning|tally|lens"
    r"|weights|neighbours|effect|attribution|kinds|figure|lesson|turns|patching|write|talks/open"
    r"|talks/formula|training|training/step|training/watch))"
)


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """A private model and talk, one of each that a class was shown, and one of each for all."""
    home = tmp_path_factory.mktemp("home")
    (home / "talks").mkdir()
    for name in ("hush-own", "hush-class", "shown"):
        native.write(toy_model(), home / "models" / name)
        (home / "talks" / f"{name}.toml").write_text(TALK.format(name))
    (home / "shared.json").write_text('{"models": ["hush-class"], "talks": ["hush-class"]}')
    return home


@pytest.fixture(scope="module")
def site(home):
    named = ["--model=shakespeare", "--model=shown", "--talk=shown", "--per-address=1000"]
    env = {"GPTWALK_HOME": str(home), "GPTWALK_KEY": KEYS.presenter}
    with running_server("--public", *named, env=env) as server:
        yield server
        assert "Traceback" not in server.log.read_text()


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def every_request(spec, name):
    for path, methods in spec["paths"].items():
        for method, route in methods.items():
            schema = route.get("requestBody", {}).get("content", {}).get("application/json", {})
            kind = schema.get("schema", {}).get("$ref", "").rpartition("/")[2]
            fields = spec["components"]["schemas"].get(kind, {}).get("properties", {})
            values = FIELDS | {"model": name, "name": name}
            body = {key: values[key] for key in fields if key in values}
            yield method, path.format(name=name), body if method == "post" else None


@pytest.mark.slow
def test_no_route_shows_a_visitor_anything_private_or_changes_a_byte(site, home):
    spec = site.http.get("/openapi.json", headers=OWNER).json()
    for name in ("hush-own", "hush-class"):  # in memory, as after the owner's own work
        assert site.http.post("/api/models/load", json={"model": name}, headers=OWNER).is_success
    before, answered = contents(home), set()
    secrets = [KEYS.presenter, KEYS.audience, str(home), sys.prefix, str(catalog.BUNDLED.parent)]
    for name in ("shakespeare", "shakespeare-moe", "shown", "hush-own", "hush-class", "gpt2"):
        for method, path, body in every_request(spec, name):
            reply = site.http.request(method, path, json=body, headers={"Gptwalk-Client": name})
            told = reply.text.replace(f"'{name}'", "")  # an error repeats what was asked for
            assert not [each for each in (*secrets, "hush") if each in told], (path, told[:300])
            assert reply.status_code < 500, path
            assert OPEN.fullmatch(path) or reply.status_code == 403, path
            if reply.is_success:
                answered.add(path)
                is_hidden = name.startswith(("hush", "gpt2")) and name in f"{path}{body}"
                assert not is_hidden, path
    assert len(answered) > 25
    assert contents(home) == before


@pytest.mark.slow
def test_the_owner_keeps_a_way_in_and_a_wrong_key_is_a_visitor(site):
    def seen(key):
        headers = {"Authorization": f"Bearer {key}"}
        models = site.http.get("/api/models", headers=headers).json()["models"]
        talk = site.http.post("/api/talks/open", json={"name": "shown"}, headers=headers)
        assert talk.status_code == 200
        return {each["name"] for each in models}, "hush-notes" in talk.text

    bundled = {path.parent.name for path in catalog.BUNDLED.glob("*/*.json")}
    assert seen("wrong") == seen(KEYS.audience) == (bundled | {"shown"}, False)
    models, has_notes = seen(KEYS.presenter)
    assert has_notes
    assert {"hush-own", "gpt2"} <= models
    sharing = site.http.post("/api/share", json={"model": "hush-own"}, headers=OWNER)
    assert "--model" in refusal(sharing)["message"]


@pytest.mark.slow
def test_a_visitors_request_is_small(site):
    ask = {"model": "shakespeare", "prompt": [0] * 90_000}
    assert refusal(site.post("/api/trace", **ask), 413)["code"] == "body_too_large"
    in_parts = iter([json.dumps(ask).encode()])  # so that it declares no length
    kind = {"Content-Type": "application/json"}
    refusal(site.http.post("/api/trace", content=in_parts, headers=kind), 413)
    assert site.http.post("/api/trace", json=ask, headers=OWNER).status_code == 200


@pytest.mark.slow
@pytest.mark.parametrize(("proxy", "is_believed"), [([], True), (["--proxy=192.0.2.1"], False)])
def test_a_forwarded_address_is_believed_only_from_the_proxy(proxy, is_believed):
    options = ["--public", "--public-url=https://walk.example", "--per-address=1", *proxy]
    with running_server(*options, "--model=bigram", "--key", KEYS.presenter) as server:

        def refusals(forwarded):
            asks = ({"X-Forwarded-For": forwarded(n), "Gptwalk-Client": str(n)} for n in range(250))
            return [
                server.http.get("/api/access", headers=each).status_code for each in asks
            ].count(429)

        assert (refusals(lambda n: f"198.51.100.{n}") == 0) == is_believed
        # The proxy adds the true address after any that the visitor made up.
        assert refusals(lambda n: f"198.51.100.{n}, 203.0.113.9") > 0


def crowd(visits, per_address=10):
    """Each (address, page) asks at once. Returns those let in, by the name their turns go by."""
    inside, done = [], asyncio.Event()

    async def slow(scope, receive, send):
        inside.append((scope["client"][0], CALLER.get().name))
        await done.wait()
        await Response()(scope, receive, send)

    async def scene():
        gate = Gate(slow, KEYS, site=Site(per_address=per_address))

        async def ask(address, page):
            request = httpx.Request("GET", "http://a/api/trace", headers={"Gptwalk-Client": page})
            transport = httpx.ASGITransport(gate, client=(address, 5))
            return (await transport.handle_async_request(request)).status_code

        asks = [asyncio.ensure_future(ask(*each)) for each in visits]
        while len(inside) + sum(each.done() for each in asks) < len(asks):
            await asyncio.sleep(0)
        done.set()
        statuses = await asyncio.gather(*asks)
        assert statuses.count(429) == len(asks) - len(inside)

    asyncio.run(scene())
    return inside


@pytest.mark.parametrize(
    ("address", "let_in", "lanes"),
    [
        (lambda n: "192.0.2.7", 40, 3),
        (lambda n: "::ffff:192.0.2.7" if n % 2 else "192.0.2.7", 40, 3),
        (lambda n: f"2001:db8:0:1:{n:x}::1", 40, 3),
        (lambda n: f"2001:db8:0:{n:x}::1", 80, 80),
        (lambda n: f"192.0.2.{n}", 200, 200),
    ],
)
def test_new_names_and_new_addresses_in_one_network_gain_nothing(address, let_in, lanes):
    inside = crowd([(address(n), f"page {n}") for n in range(200)])
    assert (len(inside), len({lane for _, lane in inside})) == (let_in, lanes)


def test_a_runaway_page_leaves_room_for_its_class_and_heavy_networks_for_a_newcomer():
    assert len(crowd([("192.0.2.7", "runaway")] * 100 + [("192.0.2.7", "next")])) == 33
    heavy = [(f"192.0.2.{a}", str(n)) for a in range(6) for n in range(160)]
    inside = crowd([*heavy, ("198.51.100.1", "new")], per_address=40)
    assert inside[-1][0] == "198.51.100.1"


@given(st.lists(st.floats(0, 2) | st.sampled_from([0.0, 0.0, 25.0]), min_size=30, max_size=150))
def test_an_allowance_is_a_bucket_of_tokens(gaps):
    now, rate = 0.0, 0.5
    allowance = Allowance(rate, 1, lambda: now)
    tokens = full = rate * limits.BURST_SECONDS
    for gap in (round(4 * each) / 4 for each in gaps):  # quarters add up exactly
        now, tokens = now + gap, min(full, tokens + rate * gap)
        assert allowance.has_room("a") == (tokens >= 1)
        if tokens >= 1:
            allowance.enter("a")
            allowance.leave("a")
            tokens -= 1


def test_a_request_that_takes_too_long_is_told_so_and_its_work_stops(monkeypatch):
    registry = Registry([catalog.resolve("shakespeare")], "cpu")
    served = registry.load("shakespeare").result.result()
    app = create_app(registry, ServerOptions("127.0.0.1", 80, keys=KEYS, site=Site()))
    monkeypatch.setattr(limits, "VISITOR_SECONDS", 0.5)
    ask = {"model": "shakespeare", "prompt": "To be", "max_tokens": 8000}

    async def scene():
        http = httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://localhost")
        whole = await http.post("/v1/completions", json=ask)
        assert refusal(whole, 429)["code"] == "took_too_long"
        for path, more in (("/api/write", {}), ("/v1/completions", {"stream": True})):
            last = (await http.post(path, json=ask | more)).text.strip().splitlines()[-1]
            assert json.loads(last.removeprefix("data: "))["error"]["code"] == "took_too_long"
        async with asyncio.timeout(3):
            while served.engine.busy:
                await asyncio.sleep(0.01)

    asyncio.run(scene())


@pytest.mark.parametrize(
    ("options", "said"),
    [
        (["--talk=tour"], "needs --public"),
        (["--public", "--talk=absent"], "no talk called"),
        (["--proxy=10.0.0.1"], "needs --public-url"),
        (["--public-url=https://walk.example", "--proxy=*"], "an address or a network"),
    ],
)
def test_options_that_make_no_sense_are_refused(options, said):
    assert said in str(CliRunner().invoke(commands, ["serve", *options]).exception)


def test_the_container_copies_all_that_the_wheel_holds():
    root = Path(__file__).parents[2]
    wheel = tomllib.loads((root / "pyproject.toml").read_text())["tool"]["hatch"]["build"]
    let_in = re.findall(r"^!(.*)", (root / ".dockerignore").read_text(), re.MULTILINE)
    assert set(wheel["targets"]["wheel"]["only-include"]) <= set(let_in)
