"""Tracing GPT-2 over HTTP, against TransformerLens's `run_with_cache` in this process.

    python -m bench.tracing [SEED]

Takes about two minutes on two cores. Exits with 1 if a target is missed. No prompt is used twice,
so nothing comes from a cache, and without a seed each run draws other prompts.
"""

import random
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from importlib.metadata import version
from statistics import median

import psutil
import torch
from transformer_lens import TransformerBridge

from bench.figures import finish, machine, report, seconds
from bench.prompts import Prompts
from bench.redraw import redraw_ms
from tests.support.browsers import chromium, opened_tab
from tests.support.servers import Server, running_server

SHORT, LONG = 16, 1024  # tokens
SHORT_PROMPTS, LONG_PROMPTS = 40, 6
BLOCKS_OPENED = 3  # for each long prompt
MOST_GROWTH_MB = 1000
PAUSE = 0.05  # seconds, for the other side's threads to stop spinning


class Peer:
    """Its prompts come tokenized, and it keeps no gradients."""

    def __init__(self) -> None:
        self._bridge = TransformerBridge.boot_transformers("openai-community/gpt2", device="cpu")
        self.cache_mb = 0.0

    @torch.inference_mode()
    def trace(self, ids: list[int]) -> tuple[float, int]:
        """Milliseconds, and the likeliest next token."""
        kept = []
        took = timed(lambda: kept.extend(self._bridge.run_with_cache(torch.tensor([ids]))))
        logits, cache = kept
        storages = [value.untyped_storage() for value in cache.values()]
        self.cache_mb = sum({each.data_ptr(): each.nbytes() for each in storages}.values()) / 1e6
        return took, int(logits[0, -1].argmax())


class Page:
    """The requests that the Walk view makes."""

    def __init__(self, server: Server, prompt: str) -> None:
        self._server, self._ask = server, {"model": "gpt2", "prompt": prompt}

    def trace(self) -> None:
        reply = self._server.json("/api/trace", **self._ask)
        self.tokens = reply["tokens"]
        self.prediction = reply["draw"]["candidates"][0]["token"]["id"]

    def first_picture(self) -> None:
        self.trace()
        self._server.json("/api/cell", **self._ask, step="tokenize", row=len(self.tokens) - 1)
        self._server.json(
            "/api/neighbours", model="gpt2", step="tokenize", id=self.tokens[-1]["id"]
        )

    def open_attention(self, layer: int, head: int) -> None:
        """The heaviest step: one cell, then the matrix, two rows and all the heads' thumbnails."""
        place = {**self._ask, "layer": layer, "head": head}
        last, tensor = [len(self.tokens) - 1, len(self.tokens)], self._server.tensor
        self._server.json("/api/cell", **place, step="attn.weights", row=last[0])
        requests = [
            partial(tensor, **place, step="attn.weights", fit=[256, 256]),
            partial(tensor, **place, step="attn.masked", fit=[256, 256]),
            partial(tensor, **place, step="attn.weights", rows=last),
            partial(tensor, **place, step="attn.masked", rows=last),
            partial(self._server.tensors, "/api/heads", **self._ask, layer=layer, size=32),
        ]
        with ThreadPoolExecutor(len(requests)) as pool:
            list(pool.map(lambda request: request(), requests))


def timed(action: Callable[[], object]) -> float:
    time.sleep(PAUSE)
    return 1e3 * seconds(action)


def race(peer: Peer, page: Page, action: Callable[[], None], ids: list[int]) -> tuple[float, float]:
    theirs, prediction = peer.trace(ids)
    ours = timed(action)
    assert (len(page.tokens), page.prediction) == (len(ids), prediction), "The two disagree."
    return theirs, ours


def short_prompts(server: Server, peer: Peer, prompts: Prompts, count: int) -> list[float]:
    times = []
    for text, ids in (prompts.fresh(SHORT) for _ in range(count)):
        page = Page(server, text)
        times.append(race(peer, page, page.trace, ids))
    return [median(column) for column in zip(*times, strict=True)]


def long_prompts(server: Server, peer: Peer, prompts: Prompts, dice: random.Random) -> None:
    process = psutil.Process(server.process.pid)
    before, residents, times, blocks = process.memory_info().rss, [], [], []
    for text, ids in (prompts.fresh(LONG) for _ in range(LONG_PROMPTS)):
        page = Page(server, text)
        times.append(race(peer, page, page.first_picture, ids))
        for layer in dice.sample(range(12), BLOCKS_OPENED):
            blocks.append(timed(partial(page.open_attention, layer, dice.randrange(12))))
            residents.append(process.memory_info().rss)
    theirs, ours = (median(column) for column in zip(*times, strict=True))
    report("1,024 tokens: run_with_cache", theirs, "ms")
    report("1,024 tokens: the first picture's data and the prediction", ours, "ms", theirs / 3)
    report("1,024 tokens: a block not yet visited", median(blocks), "ms", theirs / 4)
    report(f"1,024 tokens: the slowest of those {len(blocks)}", max(blocks), "ms")
    report("1,024 tokens: run_with_cache's cache, for one prompt", peer.cache_mb, "MB")
    growth = (max(residents) - before) / 1e6
    report("1,024 tokens: the server's growth, for six", growth, "MB", MOST_GROWTH_MB)


def in_the_browser(server: Server, peer: Peer, prompts: Prompts) -> None:
    times = []
    with chromium() as browser, opened_tab(browser, server.url) as tab:
        for text, ids in (prompts.fresh(LONG) for _ in range(LONG_PROMPTS)):
            tab.open(model="gpt2", step="tokenize").page.wait_for_timeout(3000)
            theirs, _ = peer.trace(ids)
            time.sleep(PAUSE)
            times.append((theirs, redraw_ms(tab, model="gpt2", prompt=text, step="tokenize")))
    theirs, ours = (median(column) for column in zip(*times, strict=True))
    report("1,024 tokens: run_with_cache, beside the browser", theirs, "ms")
    report("1,024 tokens: until drawn in the browser", ours, "ms", theirs / 2)


def main() -> None:
    seed = int(sys.argv[1]) if sys.argv[1:] else random.randrange(10**6)
    dice = random.Random(seed)
    prompts, peer = Prompts(dice), Peer()
    print(f"{machine()}, TransformerLens {version('transformer-lens')}, seed {seed}")
    with running_server("--model", "gpt2", "--device", "cpu") as server:
        short_prompts(server, peer, prompts, 3)  # each side's first passes page its weights in
        long_prompts(server, peer, prompts, dice)
        in_the_browser(server, peer, prompts)
        theirs, ours = short_prompts(server, peer, prompts, SHORT_PROMPTS)
    report("16 tokens: run_with_cache", theirs, "ms")
    report("16 tokens: /api/trace", ours, "ms", theirs)
    finish()


if __name__ == "__main__":
    main()
