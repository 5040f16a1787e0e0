"""What it costs to record a pass, to train under `gptwalk run`, and to see a saved file."""

import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import torch
import torchlens
from transformers import GPT2LMHeadModel

from bench.figures import finish, machine, report, seconds
from bench.prompts import Prompts
from gptwalk import lab
from gptwalk.model.analysis.overview import overview
from tests.support.browsers import chromium, opened_tab
from tests.support.servers import wait_for
from tests.support.students import copied, rewrite, running_script

STEPS = 1200
SIZES = {"0.4M": "64, 128, 4", "10.7M": "256, 672, 4"}  # parameters: context, width, heads


@torch.no_grad()
def recording(prompts: Prompts) -> None:
    theirs, other = (GPT2LMHeadModel.from_pretrained("openai-community/gpt2") for _ in range(2))
    recorded, listed = lab.wrap(theirs), lab.load("gpt2", "cpu")
    ways = {
        "plain": lambda ids: theirs(torch.tensor([ids])),
        "recorded": recorded.trace,
        "our own listing": listed.trace,
        "TorchLens": lambda ids: torchlens.trace(other, torch.tensor([ids])).cleanup(),
    }
    for length, rounds in ((14, 15), (128, 7), (1024, 3)):
        # TorchLens wraps every function of torch for good, so it goes last.
        names = [*ways][:-1]
        times = {name: [] for name in names}
        for name in names * rounds:
            ids = prompts.fresh(length)[1]
            times[name].append(seconds(lambda: ways[name](ids)) * 1e3)  # noqa: B023
        for name in names:
            most = 1.3 * median(times["plain"]) if name == "recorded" else None
            report(f"{length:,} tokens: {name}", median(times[name]), "ms", most)
    for name, model in (("recorded", recorded), ("our own listing", listed)):
        trace = model.trace(prompts.fresh(1024)[1])
        block = seconds(lambda: trace.tensor("attn.weights", 8, 0))  # noqa: B023
        report(f"1,024 tokens, a block not yet visited: {name}", block * 1e3, "ms")
        whole = seconds(lambda: overview(trace._trace.forward, 1023))  # noqa: B023
        report(f"1,024 tokens, the Map: {name}", whole * 1e3, "ms")
    for length in (14, 128):
        times = [seconds(lambda: ways["TorchLens"](prompts.fresh(length)[1])) for _ in range(3)]  # noqa: B023
        report(f"{length:,} tokens: TorchLens", median(times) * 1e3, "ms")


def training(folder: Path) -> None:
    """From the launch to the last step, and the second half alone. The two ways take turns."""
    script = copied(folder, "my_gpt", "16, 24, 4", SIZES["0.4M"], "loss.item(),", "time.time(),")
    rewrite(script, "import sys\n", "import sys, time\n")

    def under_python() -> None:
        subprocess.run([sys.executable, script, str(STEPS)], cwd=folder, check=True)

    def under_run() -> None:
        with running_script(script, STEPS, wait=False):
            wait_for(lambda: time.sleep(0.5) or (folder / "logits.pt").exists(), "the end", 900)

    times: dict[str, list[tuple[float, float]]] = {"python": [], "gptwalk run": []}
    for name, way in [("python", under_python), ("gptwalk run", under_run)] * 3:
        (folder / "logits.pt").unlink(missing_ok=True)
        began = time.time()
        way()
        stamps = [*map(float, (folder / "log.txt").read_text().split())]
        times[name].append((stamps[-1] - began, stamps[-1] - stamps[STEPS // 2]))
    plain, ours = ([*map(median, zip(*each, strict=True))] for each in times.values())
    report("training under python: from launch to the last step", plain[0], "s")
    report("under gptwalk run", ours[0], "s")
    report("training under python: its second half", plain[1], "s")
    report("under gptwalk run", ours[1], "s", 1.05 * plain[1])


def saving(folder: Path, size: str) -> None:
    script = copied(folder, "my_gpt", "16, 24, 4", SIZES[size], "D**0.5", "D**0.5  # 0")
    with running_script(script, 1) as server, chromium() as browser:
        with opened_tab(browser, server.url) as tab:
            tab.open(step="attn.scores", detail="idea", prompt="the crown")
            times = []
            for n in range(5):
                time.sleep(5)
                began = time.perf_counter()
                rewrite(script, f"# {n}", f"# {n + 1}")
                tab.until(f"document.querySelector('#listing').textContent.includes('# {n + 1}')")
                tab.drawn()
                times.append(time.perf_counter() - began)
        report(f"from a save to the new picture, {size} parameters", median(times), "s", 2)


def main() -> None:
    print(machine())
    with tempfile.TemporaryDirectory() as folder:
        for size in SIZES:
            saving(Path(folder), size)
        training(Path(folder))
    recording(Prompts(random.Random()))
    finish()


if __name__ == "__main__":
    main()
