"""Loading a model, the memory that it takes, and SmolLM2 against `transformers`.

`python -m bench.models memory`, `loading`, `speed` or `long` runs one part. Memory is read from
Linux's /proc.
"""

import gc
import re
import subprocess
import sys
import time
from functools import partial
from pathlib import Path
from statistics import median

import torch

from bench.figures import finish, machine, report
from bench.peers import Transformers
from bench.streams import Ours, Passages, race
from gptwalk.model.engine.engine import Engine
from gptwalk.model.engine.linears import accelerated
from gptwalk.model.library.catalog import SMOLLM2
from gptwalk.model.loading import load
from tests.support.servers import Server, running_server

MOST_COPIES = 1.6  # of the float32 weights
LEAST_SPEEDUP, LEAST_LONG_SPEEDUP = 1.5, 1.2
PROMPT, WRITTEN, ROUNDS, LONG = 32, 64, 5, 8000
_MB = 1e6
_LOAD = """
import time, torch
began = time.perf_counter()
from gptwalk import lab
lab.load("gpt2", "cpu")
print(time.perf_counter() - began)
"""


def memory() -> None:
    for name in (SMOLLM2, "gpt2"):
        one_copy, held = _weights(name)
        with running_server("--model", "bigram", "--device", "cpu") as server:
            idle = _status(server, "VmRSS")
            assert '"ready"' in server.post("/api/models/load", model=name).text
            time.sleep(5)  # for the drafter
            server.json("/api/trace", model=name, prompt="Hello there")
            server.json("/v1/completions", model=name, prompt="Hello there", max_tokens=8)
            now, peak = (_status(server, field) - idle for field in ("VmRSS", "VmHWM"))
        short = name.rpartition("/")[2]
        report(f"{short}: one float32 copy of the weights", one_copy / _MB, "MB")
        report(f"{short}: the weights as held", held / _MB, "MB", MOST_COPIES * one_copy / _MB)
        report(f"{short}: resident, above the idle server", now / _MB, "MB")
        report(f"{short}: the peak of that, while loading", peak / _MB, "MB")


def loading() -> None:
    runs = [float(subprocess.check_output([sys.executable, "-c", _LOAD])) for _ in range(ROUNDS)]
    report("importing gptwalk and loading GPT-2, beyond torch", 1e3 * median(runs), "ms", 1000)


def _weights(name: str) -> tuple[int, int]:
    """The bytes of one float32 copy, and of all the tensors that a served model keeps alive."""
    before = _tensor_bytes()
    engine = Engine(accelerated(load(name, "cpu")))
    engine.drafter.prepare()
    return engine.model.parameter_count * torch.float32.itemsize, _tensor_bytes() - before


def _tensor_bytes() -> int:
    gc.collect()
    tensors = [each for each in gc.get_objects() if issubclass(type(each), torch.Tensor)]
    plain = [each.untyped_storage() for each in tensors if each.is_cpu and not each.is_mkldnn]
    kept = {storage.data_ptr(): storage.nbytes() for storage in plain}
    mkldnn = torch.ops.mkldnn
    kept |= {mkldnn.data_ptr(each): mkldnn._nbytes(each) for each in tensors if each.is_mkldnn}
    return sum(kept.values())


def _status(server: Server, field: str) -> int:
    text = Path(f"/proc/{server.process.pid}/status").read_text()
    return 1024 * int(re.search(rf"{field}:\s+(\d+) kB", text)[1])


def speed() -> None:
    """Both in float32 and greedy. Ours streams over HTTP, and theirs runs in this process."""
    theirs = Transformers(SMOLLM2)
    with running_server("--model", SMOLLM2, "--device", "cpu") as server:
        ours, passages = Ours("gptwalk", server, SMOLLM2), Passages(theirs, seed=0)
        fresh = partial(passages.fresh, PROMPT)
        race({each.name: partial(each.time, count=4) for each in (theirs, ours)}, fresh, 1)
        runners = {each.name: partial(each.time, count=WRITTEN) for each in (theirs, ours)}
        took = race(runners, fresh, ROUNDS)
    assert ours.texts == theirs.texts, (ours.texts, theirs.texts)
    what, slow = f"SmolLM2, {WRITTEN} tokens after {PROMPT}", took[theirs.name]
    report(f"{what}: {theirs.name}", slow, "ms")
    report(f"{what}: gptwalk", took[ours.name], "ms", slow / LEAST_SPEEDUP)
    print(f"gptwalk is {slow / took[ours.name]:.2f}× as fast (target at least {LEAST_SPEEDUP}×)")


def long() -> None:
    """Theirs is `generate`, which computes the last position's logits alone."""
    theirs = Transformers(SMOLLM2)
    with running_server("--model", SMOLLM2, "--device", "cpu") as server:
        ours, passages = Ours("gptwalk", server, SMOLLM2), Passages(theirs, seed=0)
        runners = {each.name: partial(each.time, count=1) for each in (theirs, ours)}
        race(runners, partial(passages.fresh, 512), 2)
        took = race(runners, partial(passages.fresh, LONG), 1)
    assert ours.texts == theirs.texts, (ours.texts, theirs.texts)
    what, slow = f"SmolLM2, the first token after {LONG:,}", took[theirs.name]
    report(f"{what}: {theirs.name}", slow, "ms")
    report(f"{what}: gptwalk", took[ours.name], "ms", slow / LEAST_LONG_SPEEDUP)


def main() -> None:
    parts = {part.__name__: part for part in (memory, loading, speed, long)}
    print(machine())
    for name in sys.argv[1:] or parts:
        parts[name]()
    finish()


if __name__ == "__main__":
    main()
