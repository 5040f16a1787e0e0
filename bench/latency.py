"""The second part of bench.completions: how long one client waits."""

import time
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy
from functools import partial
from itertools import cycle, pairwise
from statistics import mean, median

import torch

from bench.figures import report, seconds
from bench.peers import CTranslate2, Prompts, Transformers
from bench.streams import Ours, Passages, Stream, race
from gptwalk.model.assembly.language_model import LanguageModel
from gptwalk.model.engine.linears import accelerated
from gptwalk.model.loading import load
from gptwalk.model.parts.settings import Settings
from gptwalk.model.sampling import generate
from tests.support.servers import Server, wait_for

SHORT, LONG, WRITTEN, CHARACTERS = 32, 900, 96, 2000
PRODUCTS = "its matrix products alone"
TOP_P = {"temperature": 1.0, "top_p": 0.95}


def show(what: str, times: dict[str, float]) -> None:
    """The first runner is the one that the others are compared with."""
    peer = next(iter(times.values()))
    print(f"\n{what}")
    for name, took in times.items():
        report(f"  {name} ({peer / took:.2f}×)", took, "ms")


def gpt2(
    source: Transformers, float32: CTranslate2, ours: list[Ours], passages: Passages, rounds: int
) -> None:
    first_token = {each.name: partial(each.time, count=1) for each in (source, float32, *ours)}
    short, long = partial(passages.fresh, SHORT), partial(passages.fresh, LONG)
    race(first_token, long, rounds=1)  # pages the weights in
    show(f"The first token, after {SHORT}", race(first_token, short, 5 * rounds))

    def again(runner: Ours, prompts: Prompts) -> float:
        return runner.time([[*prompts[0][:-8], *short()[0][:8]]], count=1)

    branches = {f"{each.name}, then with another ending": partial(again, each) for each in ours}
    show(f"The first token, after {LONG}", race(first_token | branches, long, rounds))

    sampling = {source.name: partial(source.time, count=WRITTEN, do_sample=True, top_k=0, **TOP_P)}
    for each in ours:
        sampling[each.name] = partial(each.time, count=WRITTEN, **TOP_P)
        sampling[f"{each.name}, greedy instead"] = partial(each.time, count=WRITTEN)
    show(f"{WRITTEN} tokens at top-p {TOP_P['top_p']}", race(sampling, short, rounds))

    print(f"\nOne stream, while a prompt of {LONG} tokens arrives")
    for each in ours:
        trials = [interrupted(each, short(), long()) for _ in range(rounds)]
        usual, longest, waited = (1e3 * median(column) for column in zip(*trials, strict=True))
        report(f"  {each.name}: the mean gap before that", usual, "ms")
        report(f"  {each.name}: the longest gap", longest, "ms")
        report(f"  {each.name}: the long prompt's first token", waited, "ms")


def interrupted(runner: Ours, short: Prompts, long: Prompts) -> tuple[float, float, float]:
    stream = Stream()
    with ThreadPoolExecutor(1) as pool:
        reading = pool.submit(runner.read, short[0], WRITTEN, stream)
        wait_for(lambda: len(stream.times) > 16, "the stream to start")
        waited, answered = runner.time(long, count=1), time.perf_counter()
        reading.result()
    assert answered < stream.times[-1], "The stream ended before the long prompt was read."
    gaps = [later - earlier for earlier, later in pairwise(stream.times)]
    return mean(gaps[:16]), max(gaps), waited


@torch.inference_mode()
def products(model: LanguageModel, prompt: int) -> float:
    """The seconds that the characters past the context spend in matrix products and nothing else.

    Those of attention cover the lower triangle only, at the pace of the others. The last block
    needs little more than its keys and values.
    """
    config, blocks = model.network.config, accelerated(deepcopy(model)).network.blocks
    rows, wide = (torch.randn(1, config.context, n) for n in (config.width, config.mlp_width))
    work = [(blocks[-1].qkv.linear, rows)]
    for block in blocks[:-1]:
        work += [(each, rows) for each in (block.qkv.linear, block.attn_out.linear, block.mlp_up)]
        work += [(block.mlp_down.linear, wide)]
    weights = sum(product.weight.numel() for product, _ in work)
    attention = len(blocks[:-1]) * config.context * config.width
    each = median(seconds(lambda: [f(x).shape for f, x in work]) for _ in range(200))
    return each * (1 + attention / weights) * (prompt + CHARACTERS - config.context)


def shakespeare(exact: Server, fast: Server, rounds: int) -> None:
    """Most of these characters come after the window has begun to slide, so no cache helps."""
    model, seed, plain_texts = load("shakespeare", "cpu"), 1, []

    def plain(prompts: Prompts) -> float:
        write = partial(generate, model, prompts[0], CHARACTERS, Settings(seed=seed))
        return seconds(lambda: plain_texts.append(write()))

    ours = Ours("exact", exact, "shakespeare"), Ours("fast", fast, "shakespeare")
    for each in ours:
        each.time([[0]], count=1)  # loads it
    runners = {"the plain loop": plain, PRODUCTS: lambda prompts: products(model, len(prompts[0]))}
    runners |= {e.name: partial(e.time, count=CHARACTERS, temperature=1, seed=seed) for e in ours}
    starts = cycle(["KING:\n", "QUEEN:\n", "FOOL:\n"])
    times = race(runners, lambda: [model.encode(next(starts))], rounds)
    show(f"{CHARACTERS:,} characters from shakespeare", times)
    ratio = times["exact"] / times[PRODUCTS]
    report(
        f"  exact takes {ratio:.2f} times as long as those",
        times["exact"],
        "ms",
        1.3 * times[PRODUCTS],
    )
    print(
        f"Exact's last text equals the plain loop's: {plain_texts[-1].endswith(ours[0].texts[0])}"
    )
