"""The model picker, and downloads from a stand-in for Hugging Face."""

import json
import shutil
import subprocess
import sys
import threading
from dataclasses import replace

import pytest

from gptwalk.model.formats import native
from gptwalk.model.library import catalog, destination
from gptwalk.model.library.hub import reporting_bar
from tests.support.hub import running_hub
from tests.support.servers import GPTWALK, running_server, wait_for
from tests.support.toys import save_as_hugging_face, toy_llama, toy_model


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """25 MB, since the library reports once in 10 MB."""
    folder = tmp_path_factory.mktemp("repository")
    save_as_hugging_face(folder, n_positions=2**18)
    return folder


@pytest.fixture
def hub(repository, tmp_path, monkeypatch):
    with running_hub(repository, tmp_path / "cache") as hub:
        for name, value in hub.env.items():
            monkeypatch.setenv(name, value)
        yield hub


def events(server, model):
    with server.http.stream("POST", "/api/models/load", json={"model": model}) as response:
        yield from map(json.loads, response.iter_lines())


def listed(server):
    return {model["name"]: model for model in server.http.get("/api/models").json()["models"]}


def serve(*arguments):
    command = [*GPTWALK, "serve", "--port", "0", "--no-browser", *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=120)


@pytest.mark.slow
def test_only_the_picker_downloads_with_progress_and_a_failure_can_be_tried_again(hub, repository):
    size, gate = (repository / "model.safetensors").stat().st_size, threading.Event()
    hub.halfway = lambda: gate.wait(60)
    with running_server() as server:
        assert listed(server)["distilgpt2"]["status"] == "remote"
        refused = server.post("/api/trace", model="distilgpt2", prompt="abc")
        assert (refused.status_code, hub.requests) == (404, [])
        assert "model picker" in refused.json()["error"]["message"]

        hub.status = 503
        *_, failed = events(server, "distilgpt2")
        assert (failed["status"], failed["error"]["code"]) == ("failed", "download_failed")
        assert "503" in failed["error"]["message"]
        assert listed(server)["distilgpt2"]["status"] == "remote"

        hub.status = 200
        for event in events(server, "distilgpt2"):
            if event["downloaded"] and not gate.is_set():
                assert event["downloaded"] < event["total"] == size
                assert listed(server)["distilgpt2"]["status"] == "loading"
                assert server.json("/api/trace", model="shakespeare", prompt="Meanwhile")["tokens"]
                gate.set()
        assert (gate.is_set(), event["status"]) == (True, "ready")
        assert server.json("/api/trace", model="distilgpt2", prompt="abc")["text"] == "abc"


@pytest.mark.slow
def test_the_terminal_shows_a_download_and_the_next_start_asks_the_network_nothing(hub):
    gate = threading.Event()
    hub.halfway = lambda: gate.wait(60)
    with running_server("--model", "some/model", wait=False) as server:
        wait_for(lambda: "Downloading some/model" in server.log.read_text(), "the download")
        assert server.http.get("/healthz").status_code == 503
        gate.set()
        wait_for(lambda: "some/model is ready" in server.log.read_text(), "the model")
        assert "25.3/25.3 MB" in server.log.read_text()
        assert server.http.get("/healthz").status_code == 200
    hub.requests.clear()
    with running_server("--model", "some/model", "--model", "shakespeare") as server:
        assert listed(server)["some/model"]["status"] == "ready"
        assert server.json("/api/trace", model="some/model", prompt="abc")["text"] == "abc"
    assert hub.requests == []


@pytest.mark.slow
def test_a_download_that_fails_at_start_ends_with_its_cause_and_the_way_out(hub):
    hub.status = 404
    ended = serve("--model", "some/model")
    assert ended.returncode == 1
    assert "Could not download some/model" in ended.stderr
    assert "shakespeare model needs no download" in ended.stderr
    assert "Traceback" not in ended.stderr
    assert hub.requests.count(("HEAD", "config.json")) == 1  # and no retries to wait through


def python(script):
    start = "from gptwalk.model.library import hub; import huggingface_hub as hf;"
    return subprocess.run([sys.executable, "-c", start + script], capture_output=True, text=True)


@pytest.mark.parametrize(
    ("status", "headers", "cause"),
    [
        (403, {"X-Error-Code": "GatedRepo"}, "it is gated"),
        (401, {"X-Error-Code": "RepoNotFound"}, "no such model"),
        (429, {}, "rate limit"),
        (None, {}, "may be offline"),
    ],
)
@pytest.mark.slow
def test_a_failed_download_keeps_its_cause(hub, status, headers, cause):
    hub.status, hub.headers = status, headers
    if status is None:
        hub.shutdown()
        hub.server_close()
    ended = python("import time; time.sleep = lambda _: None; hub.fetch('some/model')")
    assert cause in ended.stderr.splitlines()[-1]


@pytest.mark.slow
def test_a_rate_limit_is_waited_out_and_a_newer_revision_hides_nothing(hub):
    names = ("config.json", "tokenizer.json", "model.safetensors")
    hub.next_statuses = {(method, name): 429 for method in ("HEAD", "GET") for name in names}
    fetched = python("import time; time.sleep = lambda _: None; print(hub.fetch('some/model'))")
    assert (fetched.returncode, hub.next_statuses) == (0, {}), fetched.stderr
    hub.revision = "1" * 40
    script = "hf.hf_hub_download('some/model', 'config.json'); print(hub.cached('some/model'))"
    assert python(script).stdout == fetched.stdout


@pytest.mark.slow
def test_an_unsupported_model_is_refused_before_its_weights_are_fetched(hub, tmp_path):
    hub.folder = shutil.copytree(hub.folder, tmp_path / "bert")
    (hub.folder / "config.json").write_text('{"model_type": "bert"}')
    assert "model_type='bert'" in serve("--model", "some/model").stderr
    assert ("GET", "model.safetensors") not in hub.requests


@pytest.mark.parametrize("is_mirror", [False, True], ids=["hub", "mirror"])
@pytest.mark.slow
def test_shards_download_under_one_count_and_are_then_found_on_disk(hub, tmp_path, is_mirror):
    hub.folder, hub.is_mirror = tmp_path / "sharded", is_mirror
    save_as_hugging_face(hub.folder, saving={"max_shard_size": "20KB"})
    script = (
        "from gptwalk.model.library import hub; from gptwalk.model.loading import load; seen = [];"
        "hub.fetch('some/model', lambda *report: seen.append(report)); print(*max(seen));"
        "print(hub.cached('some/model') is not None, load('some/model', 'cpu').context)"
    )
    size = str(sum(path.stat().st_size for path in hub.folder.glob("*.safetensors")))
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert printed.split() == [size, size, "True", "32"]


def test_the_list_tells_size_context_and_loss_without_loading(toy_server):
    native.write(replace(toy_llama(), card={"validation_loss": 1.5}), catalog.user_models() / "own")
    try:
        own = listed(toy_server)["own"]
    finally:
        shutil.rmtree(catalog.user_models())
    facts = [own[key] for key in ("status", "architecture", "parameters", "context", "loss")]
    assert facts == ["on_disk", "llama", toy_llama().parameter_count, 32, 1.5]


def test_a_model_without_a_template_is_asked_in_a_transcript(toy_server):
    assert [*events(toy_server, "toy")][-1]["chat"] is False
    assert toy_server.json("/api/chat_prompt", model="toy", question="hi") == {
        "prompt": "USER:\nhi\n\nASSISTANT:\n"
    }
    half = {"content": rb'{"model": "toy", "question": "\ud800"}'}
    headers = {"Content-Type": "application/json"}
    assert toy_server.http.post("/api/chat_prompt", **half, headers=headers).status_code == 400


def test_two_bars_for_one_file_report_one_steady_count():
    reports = []
    bar = reporting_bar(lambda *report: reports.append(report))
    received, written = bar(total=100), bar(total=100)
    for which, done in [(received, 40), (written, 10), (received, 120), (written, 100)]:
        which.n, which.total = done, max(100, 1.25 * done)
        which.refresh()
    assert reports[2:] == [(40, 100), (40, 100), (100, 100), (100, 100)]


def test_a_model_trained_while_the_server_runs_is_offered_and_a_damaged_one_explains(toy_server):
    for name in ("newcomer", "damaged"):
        native.write(toy_model(), catalog.user_models() / name)
    (catalog.user_models() / "damaged" / "model.json").write_text("{")
    try:
        assert listed(toy_server)["newcomer"]["status"] == "on_disk"
        assert toy_server.json("/api/trace", model="newcomer", prompt="abc")["text"] == "abc"
        assert listed(toy_server)["newcomer"]["status"] == "ready"
        assert listed(toy_server)["damaged"]["description"] == "Cannot be read"
        refused = toy_server.post("/api/trace", model="damaged", prompt="abc")
        assert refused.json()["error"]["code"] == "bad_checkpoint"
    finally:
        shutil.rmtree(catalog.user_models())


@pytest.mark.parametrize(
    "model", ["shakespeare", "bigram", "gpt2", "shakespeare-moe", "shakespeare-moe-chat"]
)
def test_every_example_on_offer_can_be_traced_and_one_overflows_the_context(model, server):
    *_, ready = events(server, model)
    prompts = [example["prompt"] for example in ready["examples"]]
    traces = [server.json("/api/trace", model=model, prompt=prompt) for prompt in prompts]
    assert len(traces) > 3
    assert sum(trace["cropped"] > 0 for trace in traces) == 1


def test_only_an_idle_model_of_the_users_own_is_renamed_or_deleted(toy_server):
    folder = catalog.user_models() / "to-rename"
    native.write(toy_model(), folder)
    for model, name in (
        ("shakespeare", "b"),
        ("toy", "b"),
        ("to-rename", "gpt2"),
        ("to-rename", "../b"),
    ):
        assert toy_server.post("/api/models/rename", model=model, name=name).status_code == 400
    with destination.claimed(folder):
        assert "training" in toy_server.post("/api/models/delete", model="to-rename").text
    assert toy_server.post("/api/models/rename", model="to-rename", name="renamed").is_success
    assert toy_server.json("/api/trace", model="renamed", prompt="a")["text"] == "a"
    assert toy_server.post("/api/models/delete", model="renamed").is_success
    assert toy_server.post("/api/trace", model="renamed", prompt="a").status_code == 404
