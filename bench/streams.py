"""Our side of the completion benchmarks: streams over HTTP, and prompts that nothing has cached."""

import http.client
import json
import random
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pydoc_data.topics import topics
from statistics import median
from urllib.parse import urlsplit

from bench.figures import seconds
from bench.peers import Prompts, Transformers
from tests.support.servers import Server

PROSE = "\n".join(topics.values())  # Python's documentation
_PAUSE = 0.2  # seconds, for the last runner's threads to stop spinning


@dataclass
class Stream:
    times: list[float] = field(default_factory=list)  # of each token's arrival
    text: str = ""


class Ours:
    """One connection for each prompt, one event for each token."""

    def __init__(self, name: str, server: Server, model: str = "gpt2") -> None:
        self.name, self._address, self._model = name, urlsplit(server.url).netloc, model
        self.texts: list[str] = []  # the last that it wrote

    def time(self, prompts: Prompts, count: int, **sampling: float) -> float:
        streams = [Stream() for _ in prompts]

        def read(prompt: list[int], stream: Stream) -> None:
            self.read(prompt, count, stream, **sampling)

        with ThreadPoolExecutor(len(prompts)) as pool:
            took = seconds(lambda: list(pool.map(read, prompts, streams)))
        self.texts = [stream.text for stream in streams]
        return took

    def read(self, prompt: list[int], count: int, stream: Stream, **sampling: float) -> None:
        body = {"model": self._model, "prompt": prompt, "max_tokens": count, "temperature": 0}
        body |= {"stream": True, "ignore_eos": True, **sampling}
        connection = http.client.HTTPConnection(self._address)
        headers = {"Content-Type": "application/json"}
        connection.request("POST", "/v1/completions", json.dumps(body), headers)
        for line in connection.getresponse():
            if line.startswith(b"data: {"):
                stream.times.append(time.perf_counter())
                stream.text += json.loads(line[6:])["choices"][0]["text"]
        connection.close()
        assert len(stream.times) == count


class Passages:
    def __init__(self, source: Transformers, seed: int) -> None:
        self.ids = source.tokenizer.backend_tokenizer.encode(PROSE).ids
        self._dice, self._starts = random.Random(seed), set()

    def fresh(self, length: int, count: int = 1) -> Prompts:
        """No two start with the same two tokens."""
        prompts = []
        while len(prompts) < count:
            ids = self.ids[self._dice.randrange(len(self.ids) - length) :][:length]
            if tuple(ids[:2]) not in self._starts:
                self._starts.add(tuple(ids[:2]))
                prompts.append(ids)
        return prompts


def race(
    runners: Mapping[str, Callable[[Prompts], float]], prompts: Callable[[], Prompts], rounds: int
) -> dict[str, float]:
    """Each runner's median, in milliseconds. In a round, all take turns on the same prompts."""
    times: dict[str, list[float]] = {name: [] for name in runners}
    for _ in range(rounds):
        same = prompts()
        for name, run in runners.items():
            time.sleep(_PAUSE)
            times[name].append(1e3 * run(same))
    return {name: median(each) for name, each in times.items()}
