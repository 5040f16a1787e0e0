"""Editing and patching GPT-2, against a plain pass and a TransformerLens loop.

    python -m bench.why

Takes about two minutes on two cores. Exits with 1 if a target is missed.
"""

import json
import random
import time
from functools import partial
from statistics import median

import torch
from transformer_lens import TransformerBridge

from bench.figures import finish, machine, report, seconds
from bench.prompts import Prompts
from bench.redraw import redraw_ms
from tests.support.browsers import Tab, chromium, opened_tab
from tests.support.servers import Server, running_server

LENGTH, LONG, ROUNDS, STRONGEST = 14, 120, 9, 5
PAIR = [f"When Mary and John went to the store, {who} gave a drink to" for who in ("John", "Mary")]


def editing(server: Server, tab: Tab, prompts: Prompts, dice: random.Random) -> None:
    edits = {
        "a head off": lambda layer: {"op": "zero", "step": "attn.mix", "layer": layer, "head": 3},
        "the mask off, in every block": lambda _: {"op": "skip", "step": "attn.masked"},
    }
    passes, redraws = [], {name: [] for name in edits}
    unedited = []
    tab.open(model="gpt2")
    for _ in range(ROUNDS):
        other = {"model": "gpt2", "prompt": prompts.fresh(LENGTH)[0], "step": "attn.masked"}
        unedited.append(redraw_ms(tab, **other))
        tab.page.wait_for_timeout(400)
        text, layer = prompts.fresh(LENGTH)[0], dice.randrange(12)
        passes.append(1e3 * seconds(partial(server.json, "/api/trace", model="gpt2", prompt=text)))
        for name, make in edits.items():
            state = {"model": "gpt2", "prompt": text, "step": make(layer)["step"], "layer": layer}
            tab.open(**state, head=3).page.wait_for_timeout(400)
            edited = {**state, "head": 3, "edits": json.dumps([make(layer)])}
            redraws[name].append(redraw_ms(tab, **edited))
            tab.page.wait_for_timeout(400)
    report("one plain pass over HTTP", plain := median(passes), "ms")
    report("redrawn in the page: a new prompt, with no edit", median(unedited), "ms")
    for name, times in redraws.items():
        report(f"redrawn in the page: {name}", median(times), "ms", 1.3 * plain)


@torch.inference_mode()
def loop(peer: TransformerBridge, ids: list[int], other: list[int], token: int) -> list[float]:
    """The token's log-probability with each head's output taken from the other prompt."""
    names = [f"blocks.{layer}.attn.hook_z" for layer in range(12)]
    _, cache = peer.run_with_cache(torch.tensor([other]), names_filter=names)

    def patch(name: str, head: int, z: torch.Tensor, hook: object) -> torch.Tensor:
        z[:, :, head] = cache[name][:, :, head]
        return z

    runs = (
        peer.run_with_hooks(torch.tensor([ids]), fwd_hooks=[(name, partial(patch, name, head))])
        for name in names
        for head in range(12)
    )
    return [float(logits[0, -1].log_softmax(0)[token]) for logits in runs]


def ours(server: Server, ids: list[int], other: list[int], token: int) -> list[float]:
    ask, scores = {"model": "gpt2", "prompt": ids, "source": other, "token": token}, {}
    with server.http.stream("POST", "/api/patching", json=ask) as response:
        for line in map(json.loads, response.iter_lines()):
            scores |= {(p["layer"], p["head"]): p["score"] for p in line.get("patched", [])}
            if len(scores) == 144:
                return [scores[place] for place in sorted(scores)]
    raise AssertionError("The stream ended early.")


def patching(server: Server, prompts: Prompts) -> None:
    peer = TransformerBridge.boot_transformers("openai-community/gpt2", device="cpu")
    pair = [server.json("/tokenize", model="gpt2", prompt=text)["tokens"] for text in PAIR]
    unlike = [prompts.fresh(LENGTH)[1] for _ in range(2)]
    for name, (ids, other) in (("one token apart", pair), ("nothing in common", unlike)):
        found = []
        theirs = seconds(lambda: found.append(loop(peer, ids, other, ids[1])))  # noqa: B023
        took = seconds(lambda: found.append(ours(server, ids, other, ids[1])))  # noqa: B023
        assert torch.allclose(*map(torch.tensor, found), atol=1e-3), "The two disagree."
        report(f"144 heads, prompts {name}: TransformerLens", 1e3 * theirs, "ms")
        report(f"144 heads, prompts {name}: /api/patching", 1e3 * took, "ms", 1e3 * theirs / 3)


def long_patching(server: Server, prompts: Prompts) -> None:
    """The prompts differ in an early token, so nearly every row runs again for each head."""
    ids = prompts.fresh(LONG)[1]
    other = [*ids[:3], ids[3] + 1, *ids[4:]]
    ask = {"model": "gpt2", "prompt": ids, "source": other, "token": ids[3], "rival": other[3]}
    began, found = time.perf_counter(), []
    with server.http.stream("POST", "/api/patching", json=ask) as response:
        lines = map(json.loads, response.iter_lines())
        own = next(lines)["own"]
        while len(found) < 144:
            batch = next(lines)["patched"]
            found += [(abs(each["score"] - own), time.perf_counter() - began) for each in batch]
    strongest = max(when for _, when in sorted(found)[-STRONGEST:])
    report(f"144 heads, {LONG} tokens: the {STRONGEST} strongest", 1e3 * strongest, "ms", 3000)
    report(f"144 heads, {LONG} tokens: all", 1e3 * found[-1][1], "ms")


def main() -> None:
    dice = random.Random()
    prompts = Prompts(dice)
    print(machine())
    with running_server("--model", "gpt2", "--device", "cpu") as server:
        with chromium() as browser, opened_tab(browser, server.url) as tab:
            editing(server, tab, prompts, dice)
        patching(server, prompts)
        long_patching(server, prompts)
    finish()


if __name__ == "__main__":
    main()
