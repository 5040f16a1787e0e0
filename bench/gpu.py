"""Writing and tracing on a GPU, with GPT-2's sizes and random weights. Nothing is fetched."""

import tempfile
from functools import partial
from pathlib import Path
from statistics import median

import torch
from transformers import GPT2Config, GPT2LMHeadModel

from bench.figures import finish, report, seconds
from gptwalk import lab
from gptwalk.model.assembly.language_model import LanguageModel
from gptwalk.model.assembly.networks import build
from gptwalk.model.engine.engine import Engine
from gptwalk.model.engine.precision import fast_engine
from gptwalk.model.engine.requests import Request
from gptwalk.model.formats.hf_config import CONFIG, read_config
from gptwalk.model.parts.settings import Settings
from gptwalk.model.text.borrowed import IdTokenizer
from gptwalk.model.tracing.tracer import Tracer

PROMPT, WRITTEN, ROUNDS = 32, 96, 7


def ids(*shape: int) -> torch.Tensor:
    return torch.randint(1, 50_000, shape)


def timed(work) -> float:
    def whole() -> None:
        work()
        torch.cuda.synchronize()

    return median([seconds(whole) for _ in range(ROUNDS + 1)][1:])


def write(engine: Engine, streams: int) -> None:
    prompts = ids(streams, PROMPT).tolist()
    engine.complete(*(Request(each, WRITTEN, Settings(0)) for each in prompts))


def generate(model: GPT2LMHeadModel, streams: int) -> None:
    model.generate(ids(streams, PROMPT).cuda(), max_new_tokens=WRITTEN, min_new_tokens=WRITTEN)


@torch.no_grad()
def main() -> None:
    print(torch.cuda.get_device_name(), f"torch {torch.__version__}")
    theirs = GPT2LMHeadModel(GPT2Config()).cuda().eval()
    with tempfile.TemporaryDirectory() as folder:
        theirs.config.save_pretrained(folder)
        config = read_config(Path(folder) / CONFIG)[0]
    model = LanguageModel(build(config).cuda().eval(), IdTokenizer(config.vocab_size))
    writers = {
        "transformers": partial(generate, theirs),
        "exact": partial(write, Engine(model)),
        "fast": partial(write, fast_engine(model)),
    }
    for streams in (1, 8):
        for name, writer in writers.items():
            rate = streams * WRITTEN / timed(partial(writer, streams))
            report(f"{streams} streams, tokens a second: {name}", rate, "")
    tracer, wrapped = Tracer(model), lab.wrap(theirs)
    passes = {
        "plain": lambda each: theirs(each[None].cuda()),
        "our own listing": lambda each: tracer.trace(each.tolist()),
        "recorded": lambda each: wrapped.trace(each.tolist()),
    }
    for length in (14, 1024):
        for name, run in passes.items():
            took = timed(lambda: run(ids(length)))  # noqa: B023
            report(f"a pass of {length:,} tokens: {name}", took * 1e3, "ms")
    finish()


if __name__ == "__main__":
    main()
