"""The audience sees what is bundled, public or shared, and nothing else."""

import pytest

from gptwalk.model.formats import native
from gptwalk.model.training.recipe import Recipe
from gptwalk.server.training import history
from gptwalk.server.web.access import Keys
from tests.support.servers import running_server
from tests.support.toys import toy_model

KEYS = Keys("a-presenters-key")
TALK = 'format = "gptwalk-talk"\nversion = 1\ntitle = "Answers"\n'
OPENINGS = {
    "/api/trace": {"model": "diary", "prompt": "a"},
    "/api/tensor": {"model": "diary@40", "prompt": "a", "step": "logits"},
    "/api/models/load": {"model": "diary"},
    "/v1/completions": {"model": "diary", "prompt": "a"},
    "/tokenize": {"model": "diary", "prompt": "a"},
    "/api/training/watch": {"name": "diary"},
}
LISTS = ["/api/models", "/v1/models", "/api/training"]


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    home = tmp_path_factory.mktemp("private-home")
    for name in ("diary", "diary/snapshots/40", "named"):
        native.write(toy_model(), home / "models" / name)
    history.append(home / "models/diary", history.Asked(text="my diary", recipe=Recipe()))
    failure = history.Ended(how="failed", message=f"Cannot save into {home}/models/diary.")
    history.append(home / "models/diary", failure)
    (home / "talks").mkdir()
    (home / "talks/Exam.TOML").write_text(TALK)
    return home


@pytest.fixture(scope="module")
def ask(home):
    env = {"GPTWALK_KEY": KEYS.presenter, "GPTWALK_HOME": str(home)}
    with running_server("--model", "named", env=env) as server:

        def ask(role, path, body=None):
            headers = {"Authorization": f"Bearer {getattr(KEYS, role)}"}
            return server.http.request("POST" if body else "GET", path, json=body, headers=headers)

        yield ask


def statuses(ask, role):
    return {ask(role, path, body).status_code for path, body in OPENINGS.items()}


def test_a_run_is_hidden_until_it_is_shared_and_again_once_it_is_taken_back(ask, home):
    assert statuses(ask, "presenter") == {200}  # so it is loaded, too
    for shared in (False, True, False):
        sharing = ask("presenter", "/api/share", {"model": "diary", "shared": shared}).json()
        assert sharing["models"] == {"diary": shared}
        assert statuses(ask, "audience") == {200 if shared else 404}
        assert {"diary" in ask("audience", path).text for path in LISTS} == {shared}
        assert ("diary" in ask("audience", "/v1/models/typo").text) == shared
        assert str(home) not in ask("audience", "/api/training/watch", {"name": "diary"}).text


def test_a_model_named_at_start_counts_as_shared(ask):
    assert ask("audience", "/api/trace", {"model": "named", "prompt": "a"}).status_code == 200


def test_a_talk_is_hidden_until_it_is_shared(ask):
    assert ask("presenter", "/api/talks").json() == ["tour", "twenty-minutes", "Exam"]
    assert "Exam" not in ask("audience", "/api/talks/open", {"name": "typo"}).text
    assert ask("audience", "/api/talks/open", {"name": "Exam"}).status_code == 404
    assert ask("audience", "/api/share", {"talk": "Exam"}).status_code == 403
    ask("presenter", "/api/share", {"talk": "Exam"})
    assert ask("audience", "/api/talks/open", {"name": "Exam"}).json()["talk"]["title"] == "Answers"
