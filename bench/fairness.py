"""Do two students with the heaviest requests hold up the presenter, or a third student?

    python -m bench.fairness

One student keeps a GPT-2 trace with 512 patches running, and another an 8,191-token SmolLM2
prompt. Each figure is the median of several tries on new prompts, idle and then under that load.
Exits with 1 if a target is missed.
"""

import http.client
import json
import random
import select
import time
from collections.abc import Callable
from statistics import median

from bench.figures import finish, machine, miss, report, seconds
from gptwalk.model.library.catalog import SMOLLM2
from gptwalk.server.web.access import Keys
from tests.support.servers import Server, running_server

KEYS = Keys("the-presenters-key")
MODELS = ["shakespeare", "gpt2", SMOLLM2]
WORDS = ["my", "lord", "the", "king", "is", "not", "here", "and", "love", "shall", "come", "to"]
TRIES, WRITTEN = 9, 16
DICE = random.Random(0)


def headers(who: str) -> dict[str, str]:
    key = KEYS.presenter if who == "presenter" else KEYS.audience
    return {"Authorization": f"Bearer {key}", "Gptwalk-Client": who}


def post(server: Server, who: str, path: str, **body: object) -> None:
    server.http.post(path, json=body, headers=headers(who)).raise_for_status()


def step(server: Server, who: str, ask: dict) -> None:
    """A new prompt, and then one picture of it."""
    place = {"step": "attn.weights", "layer": 2, "head": 0}
    post(server, who, "/api/trace", **ask)
    post(server, who, "/api/tensor", **ask, **place)
    post(server, who, "/api/cell", **ask, **place, row=3)


def stream(server: Server, who: str, ask: dict) -> None:
    post(server, who, "/v1/completions", **ask, max_tokens=WRITTEN, stream=True, ignore_eos=True)


def milliseconds(server: Server, who: str, model: str, action: Callable) -> float:
    times = []
    for _ in range(TRIES):
        time.sleep(0.3 + DICE.random() / 10)
        ask = {"model": model, "prompt": " ".join(DICE.choices(WORDS, k=10))}
        times.append(seconds(lambda ask=ask: action(server, who, ask)))
    return 1e3 * median(times)


def leave_running(
    server: Server, who: str, path: str, **body: object
) -> http.client.HTTPConnection:
    connection = http.client.HTTPConnection(server.url.removeprefix("http://"))
    connection.request(
        "POST", path, json.dumps(body), headers(who) | {"Content-Type": "application/json"}
    )
    return connection


def ids(count: int) -> list[int]:
    return [DICE.randrange(100, 40_000) for _ in range(count)]


def load(server: Server) -> list[http.client.HTTPConnection]:
    patches = [
        {
            "op": "patch",
            "step": "attn.mix",
            "layer": n % 12,
            "head": n // 12 % 12,
            "source": ids(64),
        }
        for n in range(512)
    ]
    return [
        leave_running(server, "a", "/api/trace", model="gpt2", prompt=ids(64), edits=patches),
        leave_running(server, "b", "/v1/completions", model=SMOLLM2, prompt=ids(8191)),
    ]


def main() -> None:
    print(machine())
    named = [part for model in MODELS for part in ("--model", model)]
    with running_server(*named, env={"GPTWALK_KEY": KEYS.presenter}) as server:
        cases = [(model, action) for model in MODELS for action in (step, stream)]
        idle = [milliseconds(server, "presenter", *case) for case in cases]
        heavy = load(server)
        time.sleep(45)  # until the long prompt's attention is at its slowest
        for (model, action), alone in zip(cases, idle, strict=True):
            what = f"{model.split('/')[-1]}: the presenter's {action.__name__}"
            report(f"{what}, idle", alone, "ms")
            report(
                f"{what}, loaded", milliseconds(server, "presenter", model, action), "ms", 2 * alone
            )
        for model in MODELS:
            what = f"{model.split('/')[-1]}: a third student's step"
            report(what, milliseconds(server, "c", model, step), "ms", 1000)
        answered, _, _ = select.select([each.sock for each in heavy], [], [], 0)
        if answered:
            miss("a heavy request ended before the timings did")
    finish()


if __name__ == "__main__":
    main()
