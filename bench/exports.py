"""The size of every export, and how long `gptwalk export` takes from its start to the file.

python -m bench.exports
"""

import json
import random
import subprocess
import tempfile
import time
from pathlib import Path
from urllib.parse import urlencode

import av

from bench.figures import finish, machine, miss, report
from bench.prompts import Prompts
from tests.support.browsers import chromium, opened_tab
from tests.support.servers import GPTWALK

HEAD = {"model": "gpt2", "step": "attn.weights", "layer": 9, "head": 6, "detail": "idea"}
LENGTHS = (14, 256)  # tokens
VIDEO_SECONDS = 30


def export(what: str, output: Path, *options: str, most_kb: float | None = None) -> float:
    """Returns the seconds that it took."""
    command = [*GPTWALK, "export", "--model", "gpt2", "--overwrite", "--output", output, *options]
    began = time.perf_counter()
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    took = time.perf_counter() - began
    if done.returncode:
        print(f"{what}: {done.stderr.strip()}")
        if "may be" not in done.stderr:  # a stated limit is a result too
            miss(what)
        return took
    files = [each for each in [output, *output.rglob("*")] if each.is_file()]
    report(f"{what}: size", sum(each.stat().st_size for each in files) / 1e3, "KB", most_kb)
    report(f"{what}: time", took, "s")
    return took


def talk_of(prompt: str, path: Path) -> str:
    """One scene of four clicks through attention."""
    moment = {**HEAD, "step": "attn.scores", "prompt": prompt}
    pairs = ", ".join(f"{k} = {json.dumps(v, ensure_ascii=False)}" for k, v in moment.items())
    head = 'format = "gptwalk-talk"\nversion = 1\ntitle = "Attention"\n'
    path.write_text(f'{head}[[scene]]\ntitle = "A"\nadvance = 3\nmoment = {{ {pairs} }}', "utf-8")
    return str(path)


def every_format(prompt: str, length: int, folder: Path) -> None:
    link = ["--link", urlencode({**HEAD, "prompt": prompt})]
    most = 500 if length == 14 else None
    export(f"{length} tokens, --embed", folder / "figure.html", *link, "--embed", most_kb=most)
    export(f"{length} tokens, a pass as .html", folder / "pass.html", *link)
    for ending in ("png", "svg", "mp4", "gif"):
        export(f"{length} tokens, a step as .{ending}", folder / f"step.{ending}", *link)
    talk = ["--talk", talk_of(prompt, folder / "talk.toml")]
    for name in ("talk.pdf", "talk.pptx", "talk.html", f"site{length}"):
        export(
            f"{length} tokens, four clicks as {Path(name).suffix or 'a site'}", folder / name, *talk
        )


def video(prompt: str, length: int, detail: str, path: Path) -> None:
    """A whole pass, at the speed that makes it last a little over 30 seconds."""
    what = f"{length} tokens, a pass as 1080p, {detail}"
    link = urlencode({**HEAD, "prompt": prompt, "detail": detail, "speed": 2.5})
    took = export(what, path, "--link", link, "--pass")
    if path.exists():
        with av.open(path) as file:
            lasts = file.duration / av.time_base
        report(f"{what}: lasts", lasts, "s")
        report(f"{what}: time for 30 s", took * min(1, VIDEO_SECONDS / lasts), "s", 60)
        if lasts < VIDEO_SECONDS:
            miss(f"{what} is shorter than {VIDEO_SECONDS} s")


def static_tour(folder: Path) -> None:
    export("the Tour as a site", folder, "--talk", "tour")
    with chromium() as browser, opened_tab(browser, ("file:", "data:")) as tab:
        asked: set[str] = set()
        tab.page.on("request", lambda request: asked.add(request.url))
        tab.page.goto((folder / "index.html").as_uri())
        tab.drawn().page.wait_for_timeout(2000)  # for what it loads ahead
    size = sum(Path.from_uri(url).stat().st_size for url in asked if url.startswith("file:"))
    report("the Tour as a site: its first scene", size / 1e3, "KB", 1000)


def main() -> None:
    print(machine())
    prompts = Prompts(random.Random(0))
    with tempfile.TemporaryDirectory() as name:
        for length in LENGTHS:
            prompt = prompts.fresh(length)[0]
            for detail in ("idea", "map"):
                video(prompt, length, detail, Path(name) / f"{detail}{length}.mp4")
            every_format(prompt, length, Path(name))
        static_tour(Path(name) / "tour")
    finish()


if __name__ == "__main__":
    main()
