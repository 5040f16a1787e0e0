"""The page in a real browser: start-up, weight, exports, response to keys, frames and memory.

    python -m bench.page

Takes about six minutes on two cores. Exits with 1 if a target is missed.
"""

import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median, quantiles

import psutil
from playwright.sync_api import Browser

from bench.figures import finish, machine, report, seconds
from bench.prompts import Prompts
from bench.redraw import redraw_ms
from tests.support.browsers import Tab, chromium, opened_tab
from tests.support.servers import GPTWALK, running_server

SHORT = "The old lighthouse keeper climbed the stairs each night to light the great lamp"  # 14
# Times every animation frame's script, and each key press to the frame that shows its step.
PROBES = """
    window.samples = { script: [], gaps: [], keys: [] };
    const request = requestAnimationFrame;
    let last = 0;
    window.requestAnimationFrame = (callback) => request((now) => {
        const began = performance.now();
        callback(now);
        samples.script.push(performance.now() - began);
        if (last) samples.gaps.push(now - last);
        last = now;
    });
    addEventListener("keydown", ({ timeStamp }) => {
        last = 0;
        const look = () => document.querySelector("main").ariaBusy === "false"
            ? samples.keys.push(performance.now() - timeStamp)
            : request(look);
        request(look);
    }, true);
    window.countFrames = async (seconds) => {
        let frames = 0;
        for (const end = performance.now() + 1e3 * seconds; performance.now() < end; frames++)
            await new Promise(request);
        return frames / seconds;
    };
    performance.setResourceTimingBufferSize(10000);
"""
TRANSFERRED = "performance.getEntries().reduce((sum, entry) => sum + (entry.transferSize ?? 0), 0)"


def p95(values: list[float]) -> float:
    return quantiles(values, n=20)[-1]


def start_up(browser: Browser) -> None:
    imports, starts = [], []
    for _ in range(5):
        imports.append(seconds(lambda: subprocess.run([sys.executable, "-c", "import torch"])))
        with opened_tab(browser, "") as tab:
            began = time.perf_counter()
            with running_server(wait=False) as server:
                tab.url = server.url
                tab.open()
                starts.append(time.perf_counter() - began)
                weight = tab.page.evaluate(TRANSFERRED)
    report("import torch", median(imports), "s")
    report("start to first picture, beyond that", median(starts) - median(imports), "s", 2)
    report("transferred by the first picture", weight / 1e3, "KB", 600)


def stepping(tab: Tab, prompt: str, name: str) -> None:
    """Every step of the first and the last block and all that surrounds them, each in full."""
    open_gpt2(tab, "Another prompt", step="tokenize").page.wait_for_timeout(500)
    took = redraw_ms(tab, model="gpt2", prompt=prompt, step="tokenize")
    report(f"{name}: new prompt to first picture", took, "ms")
    jumps = []
    for layer in (3, 8, 5):
        tab.page.wait_for_timeout(500)
        jumps.append(redraw_ms(tab, model="gpt2", prompt=prompt, step="attn.weights", layer=layer))
    report(f"{name}: a block not yet visited", median(jumps), "ms")
    tab.page.evaluate("for (const list of Object.values(samples)) list.length = 0")
    for start, presses in (({"step": "tokenize"}, 20), ({"step": "attn.norm", "layer": 11}, 23)):
        open_gpt2(tab, prompt, **start)
        for _ in range(presses):
            tab.page.wait_for_timeout(1000)
            tab.press("ArrowRight")
    samples = tab.page.evaluate("samples")
    most = 25 if prompt == SHORT else None
    report(f"{name}: key to first frame, 95th percentile", p95(samples["keys"]), "ms", most)
    report(f"{name}: script a frame, 95th percentile", p95(samples["script"]), "ms", 8)
    report(f"{name}: frames a second", 1e3 * len(samples["gaps"]) / sum(samples["gaps"]), "")


def the_map(tab: Tab, prompts: Prompts, length: int) -> None:
    """Its first drawing against that of Numbers, in turns and on new prompts. Then Play."""
    open_gpt2(tab, "Another prompt")
    times: dict[str, list[float]] = {"map": [], "numbers": []}
    for detail in [*times] * (9 if length < 1024 else 3):
        open_gpt2(tab, "Another prompt", detail=detail).page.wait_for_timeout(1500)
        prompt = prompts.fresh(length)[0]
        times[detail].append(redraw_ms(tab, model="gpt2", prompt=prompt, detail=detail))
    name, (ours, numbers) = f"Map, {length:,} tokens", map(median, times.values())
    report(f"{name}: new prompt to first drawing, against Numbers", ours, "ms", 1.5 * numbers)
    open_gpt2(tab, prompt, detail="map", step="mlp.out").page.wait_for_timeout(1000)
    tab.page.keyboard.press("Space")
    tab.page.evaluate("samples.script.length = 0")
    rate = tab.page.evaluate("countFrames(20)")
    report(f"{name}: frames a second in Play", rate, "")
    script = p95(tab.page.evaluate("samples.script"))
    report(f"{name}: script a frame in Play, 95th percentile", script, "ms", 8)


def open_gpt2(tab: Tab, prompt: str, **state: object) -> Tab:
    return tab.open(model="gpt2", prompt=prompt, **state)


def memory(tab: Tab) -> None:
    """The page's cache fills during the first 250 steps. The 500 after those must add nothing."""
    devtools = tab.page.context.new_cdp_session(tab.page)
    open_gpt2(tab, SHORT, step="tokenize")
    heaps, residents = [], []
    for steps in (250, 500):
        tab.press(*["ArrowRight"] * steps)
        tab.page.wait_for_timeout(1500)
        devtools.send("HeapProfiler.collectGarbage")
        usage = devtools.send("Runtime.getHeapUsage")
        heaps.append((usage["usedSize"] + usage.get("backingStorageSize", 0)) / 1e6)
        renderers = [
            process
            for process in psutil.Process().children(recursive=True)
            if "--type=renderer" in " ".join(process.cmdline())
        ]
        residents.append(max(process.memory_info().rss for process in renderers) / 1e6)
    report("heap and buffers after 250 steps", heaps[0], "MB")
    report("their growth over 500 more", heaps[1] - heaps[0], "MB", 2)
    report("the renderer's resident memory after 250 steps", residents[0], "MB")
    report("its growth over 500 more", residents[1] - residents[0], "MB")


def heads(tab: Tab, prompt: str) -> None:
    open_gpt2(tab, SHORT, step="tokenize")
    took = redraw_ms(tab, model="gpt2", prompt=prompt, view="heads")
    report("Heads at 128 tokens: all 144 drawn and labelled", took, "ms")
    report("Heads at 128 tokens: transferred", tab.page.evaluate(TRANSFERRED) / 1e6, "MB", 2)


def exporting(browser: Browser) -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "walk.html"
        command = [*GPTWALK, "export", SHORT, "--model", "gpt2", "--output", path]
        report("export of 14 tokens: written", seconds(lambda: subprocess.run(command)), "s")
        report("export of 14 tokens: size", path.stat().st_size / 1e6, "MB", 15)
        with opened_tab(browser, "file:", offline=True) as tab:
            took = seconds(lambda: tab.page.goto(path.as_uri()) and tab.drawn())
        report("export of 14 tokens: disk to first picture", took, "s", 2)


def main() -> None:
    prompts = Prompts(random.Random())
    medium, long = (prompts.fresh(length)[0] for length in (128, 1024))
    print(machine())
    with chromium() as browser:
        start_up(browser)
        exporting(browser)
        with running_server("--model", "gpt2") as server:
            for measure, *arguments in (
                (stepping, SHORT, "14 tokens"),
                (stepping, long, "1,024 tokens"),
                *((the_map, prompts, length) for length in (14, 128, 1024)),
                (memory,),
                (heads, medium),
            ):
                with opened_tab(browser, server.url) as tab:
                    tab.page.add_init_script(PROBES)
                    measure(tab, *arguments)
                    assert not tab.faults, tab.faults
    finish()


if __name__ == "__main__":
    main()
