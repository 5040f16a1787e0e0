"""`gptwalk run`, against the same script under plain Python."""

import signal
import subprocess
import sys

import openai
import pytest
import torch

from tests.support.servers import wait_for
from tests.support.students import MISTAKES, STYLES, copied, line_of, rewrite, running_script

pytestmark = pytest.mark.slow
FOREVER = "1000000000"
FIRST_IDS = {  # that each script scores at its end
    "my_gpt": "the crown",
    "many_heads": "a small o",
    "by_hand": "the red hen lays one egg and the old",
    "modern": "0 7 14 21 28 5 12 19 26",
    "stock": "0 3 6 9 12 15 18 21 24",
}


def status(server):
    return server.http.get("/api/script").json()


def ended(server):
    wait_for(lambda: status(server)["stage"] == "ended", "the script's end")
    return server


def logits(server, model="my_gpt"):
    return server.tensor(model=model, prompt=FIRST_IDS[model], step="logits")


def saved(server, script, *changes):
    version = status(server)["version"]
    rewrite(script, *changes)
    return wait_for(lambda: (now := status(server))["version"] > version and now, "a reload")


@pytest.mark.parametrize("style", STYLES)
def test_it_serves_the_very_logits_of_a_run_without_it(style, tmp_path):
    plain = copied(tmp_path / "plain", style)
    subprocess.run([sys.executable, plain], cwd=plain.parent, check=True)
    expected = torch.load(plain.with_name("logits.pt"))
    with running_script(copied(tmp_path / "ours", style)) as server:
        logits(server, style)  # looking must not disturb its training
        ours = logits(ended(server), style)
        assert torch.equal(torch.load(tmp_path / "ours" / "logits.pt"), expected)
        assert torch.equal(ours, expected)
        weights = server.tensor(
            model=style, prompt=FIRST_IDS[style], step="attn.weights", layer=1, head=1
        )
        assert weights.sum(1).allclose(torch.ones(9))
        assert not weights.triu(1).any()
        client = openai.OpenAI(base_url=f"{server.url}/v1", api_key="none")
        reply = client.completions.create(
            model=style, prompt=FIRST_IDS[style], max_tokens=30, temperature=0
        )
        best = server.json("/detokenize", tokens=[int(expected[-1].argmax())])["prompt"]
        assert reply.choices[0].text.startswith(best)
        assert "Traceback" not in server.log.read_text()


def test_it_is_walked_as_it_trains_and_ctrl_c_ends_only_the_training(tmp_path):
    with running_script(copied(tmp_path), FOREVER) as server:
        first = logits(server)
        wait_for(lambda: not torch.equal(logits(server), first), "newer weights")
        assert status(server)["stage"] == "training"
        server.process.send_signal(signal.SIGINT)
        last = logits(ended(server))
        steps = len((tmp_path / "log.txt").read_text().splitlines())
        told = server.json("/api/trace", model="my_gpt", prompt="the")["weights"]
        assert told in (f"step {steps:,}", f"step {steps + 1:,}")
        assert torch.equal(logits(server), last)
        server.process.send_signal(signal.SIGINT)
        server.process.wait(20)
        assert "Traceback" not in server.log.read_text()


def test_the_last_weights_arrive_although_the_script_goes_on(tmp_path):
    script = copied(tmp_path)
    script.write_text(f"{script.read_text()}    import time; time.sleep(600)\n")
    with running_script(script) as server:
        wait_for(
            lambda: "step 60" in server.post("/api/trace", model="my_gpt", prompt="t").text, "60"
        )
        wait_for(lambda: torch.equal(logits(server), torch.load(tmp_path / "logits.pt")), "logits")


def test_a_save_brings_its_code_keeps_the_weights_and_writes_nothing(tmp_path):
    script = copied(tmp_path, "my_gpt", *MISTAKES["mask off by one"][1:3])
    with running_script(script) as server:
        [finding] = wait_for(lambda: status(server)["findings"], "the checks")
        assert (finding["kind"], finding["place"]["line"]) == ("leak", line_of(script, "_fill"))
        trained = logits(ended(server))
        files = {path: path.read_bytes() for path in tmp_path.glob("*.[pt][tx]*")}
        assert len(files) == 2

        saved(server, script, "self.last(x))", "self.last(x)) * 2")
        assert torch.equal(logits(server), trained * 2)
        saved(server, script, "triu(2)", "triu(1)")  # a buffer follows the code
        assert not server.tensor(
            model="my_gpt", prompt="the", step="attn.weights", layer=0, head=0
        )[0, 1]

        for change, undo, words in [
            ("k.mT", "k.contiguous()", "q is 1×4×7×6"),
            ("class Net(nn.Module):", "class Net(nn.Module);", "SyntaxError"),
            ("model = Net()", "import os; os._exit(3)", "status 3"),
        ]:
            assert saved(server, script, change, undo)["failure"]
            refusal = server.post("/api/trace", model="my_gpt", prompt="the")
            assert (refusal.status_code, words in refusal.json()["error"]["message"]) == (400, True)
            assert not saved(server, script, undo, change)["failure"]

        rewrite(script, "model = Net()", "while True: pass")
        assert logits(server).shape == trained.shape
        saved(server, script, "while True: pass", "model = Net()", "16, 24, 4", "16, 32, 4")
        assert "untrained" in server.json("/api/trace", model="my_gpt", prompt="the")["weights"]
        assert {path: path.read_bytes() for path in files} == files


def test_a_save_of_an_imported_file_reloads_too(tmp_path):
    with running_script(copied(tmp_path, "modern")) as server:
        saved(ended(server), tmp_path / "modern_parts.py", "is_causal=True", "is_causal=False")
        [finding] = wait_for(lambda: status(server)["findings"], "the checks")
        assert (finding["kind"], finding["place"]["listing"]) == ("leak", "modern_parts.py")


def test_arguments_reach_the_script_and_a_model_that_never_ran_is_found(tmp_path):
    script = tmp_path / "bare.py"
    script.write_text(
        "import sys, torch\n"
        "def main():\n"
        "    net = torch.nn.Sequential(torch.nn.Embedding(9, 4), torch.nn.Linear(4, 9))\n"
        "    print(__name__, sys.argv[1:])\n"
        "main()\n"
        "sys.exit(2)\n"
    )
    with running_script(script, "--size=3", "a", "--", "--port", "1", "--help") as server:
        assert server.tensor(model="bare", prompt="1 8", step="logits").shape == (2, 9)
        assert "__main__ ['--size=3', 'a', '--port', '1', '--help']" in server.log.read_text()
        assert "ids from 0 to 8" in server.post("/api/trace", model="bare", prompt="a").text


def test_no_request_can_start_a_script(toy_server, tmp_path):
    script = copied(tmp_path)
    for name in (str(script), script.stem):
        assert toy_server.post("/api/trace", model=name, prompt="the").status_code == 404
    assert toy_server.http.get("/api/script").status_code == 404
