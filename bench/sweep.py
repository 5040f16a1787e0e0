"""Every feature through every interface, at a usual size and at ten times that.

    python -m bench.sweep [WORD...]

With words, only the rows whose names hold one of them. Takes about ten minutes on two cores.
The first rows are yardsticks from the same run. Exits with 1 if ten times the input takes more
than fifteen times as long, in any row but those whose work grows with its square.
"""

import os
import random
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from pydoc_data.topics import topics
from statistics import median
from urllib.parse import urlencode

import torch
from transformers import GPT2LMHeadModel

from bench.figures import finish, machine, miss, seconds
from bench.prompts import Prompts
from bench.redraw import redraw_ms
from gptwalk import lab
from gptwalk.model.library.catalog import GPT2
from gptwalk.model.loading import load
from gptwalk.server.talks import library
from gptwalk.server.talks.format import Talk, render
from tests.support.browsers import Tab, chromium, opened_tab
from tests.support.servers import GPTWALK, Server, running_server

MOST_GROWTH = 15
HEAD_OFF = {"op": "zero", "step": "attn.mix", "layer": 2, "head": 6}
PAIR = {"token": 262, "rival": 257}
PROMPTS = Prompts(random.Random())


@dataclass(frozen=True)
class Row:
    name: str
    usual: int | None  # None: it has no size
    unit: str
    timed: Callable[[int], float]  # seconds, for a size
    squared: bool = False


def fresh(length: int) -> str:
    return PROMPTS.fresh(length)[0]


def twins(length: int) -> list[list[int]]:
    """Two prompts that differ in one token, two thirds of the way along."""
    ids, at = PROMPTS.fresh(length)[1], 2 * length // 3
    return [ids, [*ids[:at], ids[at] + 1, *ids[at + 1 :]]]


def text_file(folder: Path, kilobytes: int) -> Path:
    """Python's documentation, in the characters that `shakespeare` knows."""
    known = set(load("shakespeare", "cpu").tokenizer.characters)
    text = "".join(c for c in "\n".join(topics.values()) if c in known)
    (path := folder / "text.txt").write_text((text * 30)[: kilobytes * 1000])
    return path


def talk_of(scenes: int) -> Talk:
    tour = library.read(library.find("tour")).talk
    return Talk(title="Long", scene=(tour.scene * 10)[:scenes])


def yardsticks() -> Iterator[Row]:
    peer = GPT2LMHeadModel.from_pretrained(GPT2.location).eval().requires_grad_(False)
    yield Row(
        "transformers: one plain pass",
        14,
        "tokens",
        lambda n: seconds(partial(peer, torch.tensor([PROMPTS.fresh(n)[1]]))),
    )
    importing = partial(subprocess.run, [sys.executable, "-c", "import torch"])
    yield Row("Python: import torch", None, "", lambda _: seconds(importing))


def in_python() -> Iterator[Row]:
    yield Row("Python: load", None, "", lambda _: seconds(partial(lab.load, "gpt2")))
    model = lab.load("gpt2")

    def of_trace(name: str, ask: Callable[[lab.Trace], object]) -> Row:
        def timed(length: int) -> float:
            prompt = fresh(length)
            return seconds(lambda: ask(model.trace(prompt)))

        return Row(f"Python: {name}", 14, "tokens", timed)

    def patching(length: int) -> float:
        own, other = twins(length)
        return seconds(lambda: model.trace(own).patching(other, *PAIR.values()))

    yield of_trace("trace", lab.Trace.top)
    yield of_trace(
        "every head", lambda trace: [trace.tensor("attn.weights", n, 0) for n in range(12)]
    )
    yield of_trace("attribution", lambda trace: trace.attribution(*PAIR.values()))
    yield of_trace("a gradient", lambda trace: trace.tensor("mlp.up", 5, gradient=True))
    yield Row("Python: patching", 12, "tokens", patching, squared=True)


def over_http(server: Server) -> Iterator[Row]:
    def post(path: str, **body: object) -> float:
        return seconds(lambda: server.post(path, **body).raise_for_status())

    def of_pass(name: str, path: str, **more: object) -> Row:
        def timed(length: int) -> float:
            return post(f"/api/{path}", model="gpt2", prompt=fresh(length), **more)

        return Row(f"HTTP: {name}", 14, "tokens", timed)

    def writing(name: str, path: str, model: str, usual: int, **more: object) -> Row:
        def timed(count: int) -> float:
            prompt = fresh(14) if model == "gpt2" else f"ROMEO:{' ' * random.randrange(9)}"
            return post(path, model=model, prompt=prompt, max_tokens=count, **more)

        return Row(f"HTTP: {name}", usual, "tokens", timed)

    def patching(length: int) -> float:
        own, other = twins(length)
        return post("/api/patching", model="gpt2", prompt=own, source=other, **PAIR)

    def export(length: int) -> float:
        wanted = {"trace": {"model": "gpt2", "prompt": fresh(length)}}
        return post("/api/export", passes=[wanted], start="#")

    def saving(scenes: int) -> float:
        opened = server.json("/api/talks/add", text=render(talk_of(scenes)))
        return post("/api/talks/save", **{key: opened[key] for key in ("name", "talk", "revision")})

    yield of_pass("trace", "trace")
    yield of_pass("flow", "flow", layer=9)
    yield of_pass("the Map", "map", row=13)
    yield of_pass("an edit's effect", "effect", edits=[HEAD_OFF])
    yield of_pass("logit lens", "lens", row=13, rows=[0, 14], **PAIR)
    yield of_pass("attribution", "attribution", row=13, **PAIR)
    yield of_pass("a figure", "figure", figure="cache")
    yield of_pass("a training step", "training/step")
    yield of_pass("the backward Map", "backflow", row=12)
    yield of_pass("a gradient's chain rule", "cell", step="mlp.up", layer=5, row=3, gradient=True)
    yield of_pass("the lesson on BPE", "lesson", lesson="merges")
    yield of_pass("the lesson on the KV cache", "lesson", lesson="growing")
    yield Row("HTTP: patching", 12, "tokens", patching, squared=True)
    yield writing("a completion", "/v1/completions", "gpt2", 20, ignore_eos=True)
    yield writing("Write", "/api/write", "gpt2", 20, top_k=5)
    yield writing("Write with an edit", "/api/write", "gpt2", 20, top_k=5, edits=[HEAD_OFF])
    yield writing("Write, shakespeare", "/api/write", "shakespeare", 24)
    yield Row("HTTP: export", 5, "tokens", export)
    yield Row("HTTP: save a talk", 36, "scenes", saving)


def in_the_page(tab: Tab, server: Server) -> Iterator[Row]:
    def of_view(name: str, **state: object) -> Row:
        def timed(length: int) -> float:
            tab.open(model="gpt2").page.wait_for_timeout(700)
            return redraw_ms(tab, model="gpt2", prompt=fresh(length), **state) / 1e3

        return Row(f"page: {name}", 14, "tokens", timed)

    def first_visit(_: int) -> float:
        with opened_tab(tab.page.context.browser, server.url) as new:
            return seconds(new.open)

    def talks(scenes: int) -> float:
        name = server.json("/api/talks/add", text=render(talk_of(scenes)))["name"]
        tab.open(talk=name).page.reload()
        tab.drawn().page.wait_for_timeout(700)
        last = tab.page.locator("#scenes li").nth(scenes - 1)
        took = seconds(lambda: tab.page.click("#talks-open") or last.wait_for(state="attached"))
        tab.page.keyboard.press("Escape")
        return took

    yield Row("page: a first visit", None, "", first_visit)
    yield of_view("Walk, the Map", detail="map")
    yield of_view("Walk, the MLP's idea", detail="idea", step="mlp.out", layer=9)
    yield of_view("Walk", step="attn.weights", layer=5)
    yield of_view("Walk, the logits", step="logits")
    yield of_view("Walk, the backward Map", detail="map", backward=1)
    yield of_view("Heads", view="heads")
    yield of_view("Why, the lens", view="why")
    yield of_view("Why, attribution", view="why", tab="attribution")
    yield of_view("a training step", view="train", tab="step")
    yield Row("page: the Talks dialog", 36, "scenes", talks)


def on_the_command_line(folder: Path) -> Iterator[Row]:
    def run(*arguments: object) -> float:
        command = [*GPTWALK, *map(str, arguments)]
        return seconds(partial(subprocess.run, command, check=True, capture_output=True))

    def row(name: str, usual: int | None, unit: str, arguments: Callable[[int], list]) -> Row:
        return Row(f"command: {name}", usual, unit, lambda size: run(*arguments(size)))

    def talk(scenes: int) -> Path:
        walking = [each for each in talk_of(36).scene if each.moment.view != "train"]
        (path := folder / "talk.toml").write_text(
            render(Talk(title="Long", scene=(walking * 20)[:scenes]))
        )
        return path

    def head(length: int) -> list[str]:
        state = {"model": "gpt2", "prompt": fresh(length), "step": "attn.weights", "layer": 9}
        return ["--link", urlencode(state)]

    gpt2, own = ["--model", "gpt2"], ["--name", "mine", "--overwrite"]
    output = ["--output", folder / "walk.html", "--overwrite"]
    yield row("--help", None, "", lambda _: ["--help"])
    yield row("generate", 20, "tokens", lambda n: ["generate", fresh(14), *gpt2, "--max-tokens", n])
    yield row("generate, shakespeare", 200, "tokens", lambda n: ["generate", "--max-tokens", n])
    yield row("train", 1000, "KB", lambda n: ["train", text_file(folder, n), *own])
    yield row("eval, shakespeare", 20, "KB", lambda n: ["eval", text_file(folder, n)])
    yield row("eval", 5, "KB", lambda n: ["eval", text_file(folder, n), *gpt2])
    yield row("import", None, "", lambda _: ["import", "gpt2", *own])
    yield row("export", 5, "tokens", lambda n: ["export", fresh(n), *gpt2, *output])
    yield row("exercise", None, "", lambda _: ["exercise"])
    yield row("export, a figure", 14, "tokens", lambda n: ["export", *head(n), *output, "--embed"])
    yield row("check", 36, "scenes", lambda n: ["check", talk(n)])


def measure(row: Row) -> None:
    def typical(size: int) -> float:
        first = row.timed(size)
        return first if first > 3 else median([first, row.timed(size), row.timed(size)])

    usual = typical(row.usual or 0)
    if row.usual is None:
        return print(f"{row.name:<34}{'':>14}{usual:8.2f} s", flush=True)
    large = typical(10 * row.usual)
    size = f"{row.usual:,} {row.unit}"
    print(f"{row.name:<34}{size:>14}{usual:8.2f} s{large:8.2f} s{large / usual:7.1f}×", flush=True)
    if large > MOST_GROWTH * usual and not row.squared:
        miss(row.name)


def main() -> None:
    def measure_all(rows: Iterator[Row]) -> None:
        for row in rows:
            if not sys.argv[1:] or any(word in row.name for word in sys.argv[1:]):
                measure(row)

    print(machine(), f"\n{'':<34}{'usual size':>14}{'usual':>10}{'ten times':>10}{'growth':>8}")
    with tempfile.TemporaryDirectory() as folder:
        os.environ["GPTWALK_HOME"] = folder
        measure_all(yardsticks())
        measure_all(in_python())
        with running_server("--model", "shakespeare", "--model", "gpt2") as server:
            server.http.timeout = None
            measure_all(over_http(server))
            with chromium() as browser, opened_tab(browser, server.url) as tab:
                measure_all(in_the_page(tab, server))
        measure_all(on_the_command_line(Path(folder)))
    finish()


if __name__ == "__main__":
    main()
