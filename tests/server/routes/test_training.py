import json

import psutil
import pytest

from gptwalk.model.formats import native
from gptwalk.model.library import catalog
from tests.support.servers import running_server, wait_for

pytestmark = pytest.mark.slow

TEXT = "the quick brown fox jumps over the lazy dog é🙂\n" * 60


def events(server, name):
    with server.http.stream("POST", "/api/training/watch", json={"name": name}) as response:
        assert response.status_code == 200
        yield from map(json.loads, response.iter_lines())


def start(server, **ask):
    return server.json("/api/training/start", **{"source": "own", "own_text": TEXT, **ask})["name"]


def reach(server, name, step):
    next(event for event in events(server, name) if event.get("step") == step)


@pytest.fixture(scope="module")
def stopped(toy_server):
    """A long run's name and history. It was asked for twice, and stopped early."""
    name = start(toy_server, length="long", own_text="\ufeff" + TEXT.replace("\n", "\r\n"))
    reach(toy_server, name, 10)
    assert toy_server.http.get("/api/training").json()["running"] == name
    for path, ask in (("start", {"source": "python"}), ("delete", {"name": name})):
        assert "Stop it first" in toy_server.post(f"/api/training/{path}", **ask).text
    assert toy_server.post("/api/training/stop", name=name).status_code == 204
    return name, list(events(toy_server, name))


def test_stop_ends_a_run_and_keeps_a_snapshot_of_where_it_was(stopped):
    _, history = stopped
    steps = [event["step"] for event in history if event["event"] == "stepped"]
    saved = native.read_manifest(catalog.user_models() / stopped[0]).card["steps"]
    assert history[-1] == {"event": "ended", "how": "stopped", "message": "", "saved_step": saved}
    assert sorted(set(steps)) == list(range(steps[-1] + 1))
    assert (history[-2]["event"], history[-2]["step"]) == ("snapshot", steps[-1])


def test_text_as_windows_saves_it_trains_like_the_clean_form(stopped):
    began = stopped[1][1]
    assert (began["characters"], began["vocab_size"]) == (len(TEXT), len(set(TEXT)))


def test_each_snapshot_opens_as_a_model_with_the_attention_that_was_shown(toy_server, stopped):
    name, history = stopped
    probe = [piece["id"] for piece in history[1]["probe"]]
    snapshots = [event for event in history if event["event"] == "snapshot"]
    assert len(snapshots) >= 3
    for snapshot in snapshots:
        ask = {"model": f"{name}@{snapshot['step']}", "prompt": probe, "step": "attn.weights"}
        weights = toy_server.tensor(**ask, layer=1, head=2)
        assert weights[-1].tolist() == pytest.approx(snapshot["attention"][1][2][-1], abs=2e-4)


@pytest.mark.parametrize("suffix", ["@99999", "@", "@../..", "@0/../0"])
def test_a_snapshot_that_was_not_kept_is_not_found(toy_server, stopped, suffix):
    assert toy_server.post("/api/trace", model=stopped[0] + suffix, prompt="a").status_code == 404


@pytest.mark.parametrize("path", ["watch", "stop", "delete"])
def test_a_name_cannot_reach_outside_the_runs(toy_server, stopped, path):
    for name in ("..", "", f"../models/{stopped[0]}", "shakespeare"):
        assert toy_server.post(f"/api/training/{path}", name=name).status_code == 404


def test_too_little_text_is_refused_and_leaves_nothing(toy_server):
    before = set(catalog.user_models().glob("*"))
    response = toy_server.post("/api/training/start", source="own", own_text="a" * 100)
    assert response.status_code == 400
    assert "need at least 641" in response.text
    assert set(catalog.user_models().glob("*")) == before


def test_the_process_that_waits_for_a_run_ends_with_its_server():
    with running_server("--model", "bigram") as server:
        for _ in range(2):
            server.http.get("/api/training")
        [spare] = psutil.Process(server.process.pid).children()
    wait_for(lambda: not spare.is_running() or spare.status() == "zombie", "the process to end")


def test_a_run_ends_with_its_server_and_the_next_server_shows_it(tmp_path):
    home = {"GPTWALK_HOME": str(tmp_path)}
    with running_server("--model", "bigram", env=home) as first:
        name = start(first, length="long")
        reach(first, name, 2)
        [child] = psutil.Process(first.process.pid).children()
    wait_for(lambda: not child.is_running() or child.status() == "zombie", "the run to end")
    with running_server("--model", "bigram", env=home) as second:
        assert list(events(second, name))[-1]["how"] == "stopped"

        # As a power cut would leave it.
        file = tmp_path / "models" / name / "history.jsonl"
        file.write_bytes(file.read_bytes()[:-20])
        *kept, last = events(second, name)
        assert (kept[-1]["event"], last["how"]) == ("snapshot", "failed")

        assert second.post("/api/training/delete", name=name).status_code == 204
        assert second.http.get("/api/training").json() == {"running": None, "runs": []}
        assert not file.parent.exists()


def test_another_server_on_the_same_home_follows_a_live_run_and_cannot_delete_it(toy_server):
    with running_server("--model", "bigram") as other:
        name = start(toy_server, length="long")
        for _ in ("before it has begun", "while it trains"):
            assert other.http.get("/api/training").json()["running"] == name
            for path in ("delete", "stop"):
                assert "still training" in other.post(f"/api/training/{path}", name=name).text
            reach(other, name, 3)
        toy_server.post("/api/training/stop", name=name)
        assert list(events(other, name))[-1]["how"] == "stopped"
        wait_for(lambda: other.post("/api/training/delete", name=name).is_success, "the deletion")
