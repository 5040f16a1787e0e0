"""Files dropped on the page."""

import http.client
import io
import select
from urllib.parse import urlsplit

import pytest
import torch
from torch.testing import assert_close

from gptwalk.server.web import limits
from tests.support import checkpoints
from tests.support.clients import refusal
from tests.support.servers import running_server, wait_for
from tests.support.toys import save_llama

PATH, IDS = "/api/models/import", [3, 1, 4, 1, 5]
NANOGPT, LECTURE = checkpoints.nanogpt(), checkpoints.lecture_gpt()
META, TEXT = checkpoints.meta(), checkpoints.ALPHABET.encode() * 3


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("importing")
    (root / "tmp").mkdir()
    return root


@pytest.fixture(scope="module")
def served(root):
    env = {"GPTWALK_HOME": str(root / "home"), "TMPDIR": str(root / "tmp")}
    checkpoint = checkpoints.save_nanogpt(root / "nanoGPT", NANOGPT)
    with running_server("--model", checkpoint, "--device", "cpu", env=env) as running:
        yield running
        assert "Traceback" not in running.log.read_text()


def saved(value):
    buffer = io.BytesIO()
    torch.save(value, buffer)
    return buffer.getvalue()


def drop(server, files, /, **fields):
    return server.http.post(PATH, files=[("files", each) for each in files.items()], data=fields)


def imported(server, files, **fields):
    response = drop(server, files, **fields)
    assert response.status_code == 200, response.text
    reply = response.json()
    return reply, server.tensor(model=reply["model"]["name"], prompt=IDS, step="logits")


def test_a_file_named_at_start_is_served_and_described(served):
    first = served.http.get("/api/models").json()["models"][0]
    assert [first[key] for key in ("name", "context", "loss")] == ["ckpt.pt", 16, 2.5]
    assert "meta.pkl" in served.json("/api/models/load", model="ckpt.pt")["notes"][0]
    logits = served.tensor(model="ckpt.pt", prompt=IDS, step="logits")
    assert_close(logits, checkpoints.nanogpt_logits(NANOGPT, IDS))


def test_a_checkpoint_larger_than_other_requests_is_listed_and_walked(served, root):
    data = saved(NANOGPT | {"optimizer": torch.zeros(limits.BODY_BYTES // 4)})
    for name in ("my-run", "my-run-2"):
        reply, logits = imported(served, {"my run.pt": data, "meta.pkl": META})
        facts = [reply["model"][key] for key in ("name", "source", "context", "loss")]
        assert facts == [name, "user", 16, 2.5]
        assert_close(logits, checkpoints.nanogpt_logits(NANOGPT, IDS))
    traced = served.json("/api/trace", model="my-run", prompt="é")
    assert traced["parameters"] == reply["model"]["parameters"]
    assert not list((root / "tmp").glob("gptwalk*"))


def test_a_state_dict_takes_its_text_a_name_and_a_scale(served):
    files = {"poems.txt": TEXT, "model.pt": saved(LECTURE), "gpt.py": b"import torch"}
    reply, logits = imported(served, files, name="poet", scale="width")
    assert_close(logits, checkpoints.lecture_logits(LECTURE, IDS, colab=True))
    assert "Colab" in " ".join(reply["notes"])
    assert refusal(drop(served, files, name="poet"))["code"] == "name_taken"


def test_a_sharded_folder_is_dropped_whole(served, tmp_path):
    theirs = save_llama(tmp_path, saving={"max_shard_size": "20KB"})
    files = {f"folder/{path.name}": path.read_bytes() for path in tmp_path.iterdir()}
    reply, logits = imported(served, files | {"merges.txt": b"", "notes.txt": b""})
    assert (reply["model"]["name"], reply["model"]["architecture"]) == ("model", "llama")
    assert_close(logits, theirs(torch.tensor([IDS])).logits[0])


@pytest.mark.parametrize(
    ("files", "fields", "param", "cause"),
    [
        ({"ckpt.pt": saved(NANOGPT)}, {}, "vocab", "drop both files"),
        ({"../../ckpt.pt": saved(LECTURE), "/x/a.txt": b"ab"}, {}, "vocab", "a.txt has 2 distinct"),
        ({"ckpt.pt": b""}, {}, None, "empty"),
        ({"<img onerror=x>.png": b"x"}, {}, None, "holds no model"),
        ({"a.pt": b"x", "b.pt": b"x"}, {}, None, "several checkpoints"),
        ({"a.pt": b"x", "a.txt": b"", "b.txt": b""}, {}, "files", "Send only one"),
        ({"a/x.pt": b"x", "b/x.pt": b"x"}, {}, "files", "Two files"),
        ({"..": b"x"}, {}, "files", "cannot name a file"),
        ({"a.pt": b"x"}, {"name": "../up"}, "name", "cannot name a model"),
        ({"a.pt": b"x"}, {"vocab": "data/verse/meta.pkl"}, "vocab", "not permitted"),
        ({}, {"files": "ckpt.pt"}, "files", "multipart"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_refused_drop_says_why_and_leaves_nothing(files, fields, param, cause, served, root):
    # Where nanoGPT's own folder would be, if an upload were allowed to look around.
    (root / "tmp" / "data" / "verse").mkdir(parents=True, exist_ok=True)
    (root / "tmp" / "data" / "verse" / "meta.pkl").write_bytes(META)
    before = set(root.rglob("*"))
    error = refusal(drop(served, files, **fields))
    assert (error["param"], cause in error["message"]) == (param, True), error
    assert set(root.rglob("*")) == before


def begun(server, length):
    connection = http.client.HTTPConnection(urlsplit(server.url).netloc)
    headers = {"Content-Length": str(length), "Content-Type": "multipart/form-data; boundary=x"}
    connection.request("POST", PATH, b"--x\r\n", headers)
    return connection


def test_an_upload_past_the_limit_is_refused_before_it_is_sent(served):
    response = begun(served, limits.UPLOAD_BYTES + 1).getresponse()
    assert (response.status, f"{limits.UPLOAD_BYTES:,}" in response.read().decode()) == (413, True)


def test_one_upload_runs_at_a_time_and_hanging_up_frees_its_turn(served):
    connections = [begun(served, 1000) for _ in range(2)]
    [refused], _, _ = select.select([each.sock for each in connections], [], [], 60)
    assert refused.recv(12).endswith(b"429")
    for connection in connections:
        connection.close()
    wait_for(lambda: drop(served, {"a.pt": b""}).status_code == 400, "the upload to be dropped")
