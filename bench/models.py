"""The memory that loading a model takes, and SmolLM2's stream against `transformers`.

`python -m bench.models memory` or `speed` runs one part. Memory is read from Linux's /proc.
"""

import gc
import re
import sys
from functools import partial
from pathlib import Path

import torch

from bench.figures import finish, machine, report
from bench.peers import Transformers
from bench.streams import Ours, Passages, race
from gptwalk.model.engine.linears import accelerated
from gptwalk.model.library.catalog import SMOLLM2
from gptwalk.model.loading import load
from tests.support.servers import Server, running_server

MOST_PEAK = 1.5  # times the weights as held for serving
LEAST_SPEEDUP = 1.5
PROMPT, WRITTEN, ROUNDS = 32, 64, 5
_MB = 1e6


def memory(name: str) -> None:
    one_copy, held = _weights(name)
    with running_server("--model", "bigram", "--device", "cpu") as server:
        idle = _status(server, "VmRSS")
        assert '"ready"' in server.post("/api/models/load", model=name).text
        server.json("/v1/completions", model=name, prompt="Hello there", max_tokens=2)
        peak = _status(server, "VmHWM") - idle
    short = name.rpartition("/")[2]
    report(f"{short}: one float32 copy of the weights", one_copy / _MB, "MB")
    report(f"{short}: the weights as held, in every layout", held / _MB, "MB")
    report(f"{short}: peak above the idle server", peak / _MB, "MB", MOST_PEAK * held / _MB)


def _weights(name: str) -> tuple[int, int]:
    """The bytes of one float32 copy, and of all the tensors that a served model keeps alive."""
    before = _tensor_bytes()
    model = accelerated(load(name, "cpu"))
    return model.parameter_count * torch.float32.itemsize, _tensor_bytes() - before


def _tensor_bytes() -> int:
    gc.collect()
    tensors = [each for each in gc.get_objects() if issubclass(type(each), torch.Tensor)]
    plain = [each.untyped_storage() for each in tensors if each.is_cpu and not each.is_mkldnn]
    tiles = sum(each.numel() * each.itemsize for each in tensors if each.is_mkldnn)
    return tiles + sum({storage.data_ptr(): storage.nbytes() for storage in plain}.values())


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


def main() -> None:
    parts = sys.argv[1:] or ["memory", "speed"]
    print(machine())
    if "memory" in parts:
        for name in (SMOLLM2, "gpt2"):
            memory(name)
    if "speed" in parts:
        speed()
    finish()


if __name__ == "__main__":
    main()
