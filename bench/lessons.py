"""The backward pass against autograd on `transformers`, and each lesson, over HTTP.

python -m bench.lessons
"""

import random
import time
from collections.abc import Callable
from functools import partial

import torch
from transformers import GPT2LMHeadModel

from bench.figures import finish, machine, report
from bench.prompts import Prompts
from tests.support.servers import Server, running_server

LESSONS = ("merges", "learning", "letters", "languages", "neighbours", "arithmetic", "growing")
PLACE = {"step": "attn.weights", "layer": 9, "head": 9, "gradient": True}


def milliseconds(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return (time.perf_counter() - began) * 1000


def backward(server: Server, peer: GPT2LMHeadModel, prompt: str, length: int) -> None:
    ask = {"model": "gpt2", "prompt": prompt}
    ids = torch.tensor([[each["id"] for each in server.json("/api/trace", **ask)["tokens"]]])
    rows = peer.transformer.wte(ids).requires_grad_()
    theirs = milliseconds(lambda: peer(inputs_embeds=rows, labels=ids).loss.backward())
    report(f"{length} tokens: transformers, forward and backward", theirs, "ms")
    for what, path, more in (
        ("the backward Map", "/api/backflow", {"row": 1}),
        ("a cell's chain rule, in a new block", "/api/cell", {**PLACE, "row": 2}),
        ("another cell's", "/api/cell", {**PLACE, "row": 3}),
    ):
        took = milliseconds(partial(server.json, path, **ask, **more))
        report(f"{length} tokens: {what}", took, "ms")


def main() -> None:
    print(machine())
    prompts = Prompts(random.Random(0))
    peer = GPT2LMHeadModel.from_pretrained("openai-community/gpt2").eval().requires_grad_(False)
    with running_server("--model", "gpt2", "--device", "cpu") as server:
        for length in (14, 14, 128, 1000):  # the first warms both up
            backward(server, peer, prompt := prompts.fresh(length)[0], length)
            for lesson in LESSONS:
                body = {"model": "gpt2", "prompt": prompt, "lesson": lesson}
                ask = partial(server.json, "/api/lesson", **body)
                report(f"{length} tokens: the lesson {lesson}", milliseconds(ask), "ms")
    finish()


if __name__ == "__main__":
    main()
