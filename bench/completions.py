"""GPT-2's completions over HTTP, against transformers, CTranslate2 and llama.cpp in-process.

    python -m bench.completions [throughput | latency] [--rounds N]

Each part takes about four minutes on two cores, and both run unless one is named. Exits with 1 if
a target is missed. llama.cpp's row needs its tools on PATH.
"""

import argparse
import random
import tempfile
from functools import partial
from pathlib import Path

import torch
from torch import Tensor

from bench import latency
from bench.figures import finish, machine, report, seconds
from bench.peers import CTranslate2, Fidelity, LlamaCpp, Prompts, Transformers
from bench.streams import PROSE, Ours, Passages, race
from gptwalk.model.engine.engine import Engine
from gptwalk.model.engine.linears import accelerated
from gptwalk.model.engine.precision import fast_engine
from gptwalk.model.loading import load
from tests.support.engines import decoded_logits
from tests.support.servers import running_server

READ, WRITTEN, STREAMS = 32, 96, 8
WINDOW, WINDOWS = 256, 2  # the tokens that fidelity is measured on
MOST_KL = 0.015
# Greedy GPT-2 soon repeats itself, which is easy to guess. These texts do not.
VARIED = {
    "greedy, with repeats penalised": ({"repetition_penalty": 1.3}, 1.8),
    "at temperature 0.8": ({"temperature": 0.8}, 1.5),
}
FAST_OVER_LLAMA = 2.2


def our_logits(windows: Prompts) -> list[Tensor]:
    """Exact, then fast. HTTP carries only the 20 best, so these come from engines in-process."""
    model = accelerated(load("gpt2", "cpu"))
    engines = Engine(model), fast_engine(model)
    return [torch.cat([decoded_logits(engine, ids) for ids in windows]) for engine in engines]


def memory_limit(source: Transformers) -> float:
    """Milliseconds to read each matrix once for each token written, by the best of three ways."""
    weights = source.model.named_parameters()
    count = sum(each.numel() for name, each in weights if each.ndim == 2 and "wpe" not in name)
    matrix = torch.ones(count // 4096, 4096)
    ways = matrix.sum, partial(matrix.mv, matrix[0]), partial(matrix.T.mv, torch.ones(len(matrix)))
    return 1e3 * WRITTEN * min(seconds(way) for way in ways for _ in range(10))


def throughput(
    source: Transformers,
    float32: CTranslate2,
    ours: list[Ours],
    passages: Passages,
    folder: Path,
    rounds: int,
) -> None:
    exact, fast = ours
    int8 = CTranslate2(source, folder, "int8")
    runners = [source, float32, exact, int8, fast]
    windows = [passages.ids[n * WINDOW :][:WINDOW] for n in range(WINDOWS)]
    truth = source.logits(windows)
    logits = {each.name: each.logits(windows) for each in (source, float32, int8)}
    logits |= zip((exact.name, fast.name), our_logits(windows), strict=True)
    fidelity = {name: Fidelity.of(each, truth) for name, each in logits.items()}
    if LlamaCpp.is_installed():
        llama = LlamaCpp(source, folder)
        runners.insert(-1, llama)
        fidelity[llama.name] = llama.fidelity(PROSE[:20_000], windows)
    else:
        print(f"llama.cpp is not measured: put {', '.join(LlamaCpp.TOOLS)} on PATH.")

    def measure(streams: int, count: int, rounds: int) -> dict[str, float]:
        timers = {each.name: partial(each.time, count=count) for each in runners}
        return race(timers, partial(passages.fresh, READ, streams), rounds)

    measure(STREAMS, 4, rounds=1)  # pages the weights in
    one = measure(1, WRITTEN, rounds)
    limit = memory_limit(source)
    many = measure(STREAMS, WRITTEN, rounds)
    same = sum(a == b for a, b in zip(exact.texts, source.texts, strict=True))

    print(
        f"\n{'Tokens a second':<32}{'1 stream':>10}{f'{STREAMS} streams':>11}{'KL':>10}{'top-1':>8}"
    )
    for name in one:
        speeds = f"{1e3 * WRITTEN / one[name]:10.1f}{1e3 * WRITTEN * STREAMS / many[name]:11.1f}"
        print(f"{name:<32}{speeds}{fidelity[name].kl:10.5f}{fidelity[name].agreement:8.1%}")
    print(f"Of exact's last {STREAMS} texts, {same} equal those of transformers.\n")
    for runner, streams, peer, target, is_aim in (
        (exact, 1, float32, 1.8, False),
        (exact, STREAMS, float32, 1.3, False),
        (exact, STREAMS, source, 2, True),
        (fast, 1, source, 3, False),
        (fast, 1, LlamaCpp, FAST_OVER_LLAMA, False),
        (fast, STREAMS, float32, 2, False),
    ):
        times = one if streams == 1 else many
        if peer.name in times:
            took, theirs = times[runner.name], times[peer.name]
            what = f"{runner.name} × {streams}: {theirs / took:.2f}× {peer.name}"
            most = None if is_aim else theirs / target
            report(what + (f" (aim: {target}×)" if is_aim else ""), took, "ms", most)
    for what, (settings, target) in VARIED.items():
        timers = {e.name: partial(e.time, count=WRITTEN, **settings) for e in (float32, *ours)}
        pairs = [(exact, float32, target)]
        if LlamaCpp.is_installed():
            timers[llama.name] = partial(llama.time, count=WRITTEN)
            pairs.append((fast, llama, FAST_OVER_LLAMA))
        times = race(timers, partial(passages.fresh, READ), rounds)
        for runner, peer, least in pairs:
            took, theirs = times[runner.name], times[peer.name]
            report(
                f"{runner.name}, {what}: {theirs / took:.2f}× {peer.name}",
                took,
                "ms",
                theirs / least,
            )
    report("reading the float32 weights once for each token", limit, "ms")
    report("fast: mean KL from float32", 1e3 * fidelity[fast.name].kl, "e-3", 1e3 * MOST_KL)


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("part", nargs="?", choices=["throughput", "latency"])
    parser.add_argument("--rounds", type=int, default=3, help="Each figure is their median.")
    asked = parser.parse_args()
    source, seed = Transformers(), random.randrange(10**6)
    passages = Passages(source, seed)
    print(f"{machine()}, seed {seed}")
    serving = partial(running_server, "--model", "gpt2", "--device", "cpu", "--precision")
    with (
        serving("exact") as exact,
        serving("fast") as fast,
        tempfile.TemporaryDirectory() as folder,
    ):
        ours = [Ours("exact", exact), Ours("fast", fast)]
        float32 = CTranslate2(source, Path(folder), "float32")
        if asked.part != "latency":
            throughput(source, float32, ours, passages, Path(folder), asked.rounds)
        if asked.part != "throughput":
            latency.gpt2(source, float32, ours, passages, asked.rounds)
            latency.shakespeare(exact, fast, asked.rounds)
    finish()


if __name__ == "__main__":
    main()
