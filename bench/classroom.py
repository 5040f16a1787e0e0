"""A class on `shakespeare`: 100 students arrive and work, then 1,000, then a long mixed load.

    python -m bench.classroom [MINUTES] [--public] [--numbers]

The last part takes ten minutes unless MINUTES says otherwise. Exits with 1 if a target is missed.
A student traces a prompt of their own, takes ten steps a second apart, and has 60 tokens written.
Students watch the Map, and choose another token at each step. With --numbers they step through
Numbers, as the presenter does.
All come from one address, and from one process that shares the server's cores.
With --public they have no key, and the site is told that 100 may share an address.
"""

import argparse
import asyncio
import json
import random
import re
import time
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from statistics import linear_regression, median, quantiles

import aiohttp
import psutil

from bench.figures import finish, machine, report
from gptwalk.model.loading import load
from gptwalk.model.parts.settings import Settings
from gptwalk.model.sampling import generate
from gptwalk.server.web.access import Keys
from tests.support.servers import Server, running_server

KEYS = Keys("the-presenters-key")
WORDS = ["my", "lord", "the", "king", "is", "not", "here", "and", "love", "shall", "come", "to"]
STEPS = ["attn.norm", "attn.q", "attn.scores", "attn.weights", "attn.mix", "mlp.up", "mlp.residual"]
WRITTEN, CHECKED = 60, 40
CONNECTIONS = 6  # that a browser opens to one host
SAMPLES = 10  # of memory and of the queue, in the long load


@dataclass
class Room:
    http: aiohttp.ClientSession
    public: bool
    numbers: bool
    dice: random.Random = field(default_factory=random.Random)
    statuses: Counter = field(default_factory=Counter)
    refusals: list[float] = field(default_factory=list)  # milliseconds
    waits: list[float] = field(default_factory=list)  # milliseconds, for the students' answers
    texts: list[tuple[str, int, str]] = field(default_factory=list)  # prompt, seed, what came

    def prompt(self) -> dict:
        return {"model": "shakespeare", "prompt": " ".join(self.dice.choices(WORDS, k=5))}

    async def ask(self, who: str, path: str, body: dict, hang_up: bool = False) -> bytes | None:
        key = KEYS.presenter if who == "presenter" else KEYS.audience
        headers, began = {"Gptwalk-Client": who}, time.perf_counter()
        if who == "presenter" or not self.public:
            headers["Authorization"] = f"Bearer {key}"
        async with self.http.post(f"/api/{path}", json=body, headers=headers) as response:
            self.statuses[response.status] += 1
            if who != "presenter":
                kept = self.refusals if response.status == 429 else self.waits
                kept.append(1e3 * (time.perf_counter() - began))
            if hang_up:
                response.close()
            return await response.read() if response.ok and not hang_up else None

    async def step(self, who: str, ask: dict) -> None:
        """As the page does it: the selected cell, then two matrices and a row at once."""
        place = {**ask, "step": self.dice.choice(STEPS), "layer": self.dice.randrange(6), "head": 0}
        await self.ask(who, "cell", place | {"row": 3})
        windows = [{"fit": [192, 192]}, {"fit": [192, 64]}, {"rows": [3, 4]}]
        await asyncio.gather(*(self.ask(who, "tensor", place | each) for each in windows))

    async def look_at_map(self, who: str, ask: dict) -> None:
        await self.ask(who, "map", ask | {"row": self.dice.randrange(len(ask["prompt"]))})

    async def arrive(self) -> float:
        """Scan the QR code: the milliseconds to fetch the page and every file that it names."""
        await asyncio.sleep(self.dice.uniform(0, 10))
        began, lanes = time.perf_counter(), asyncio.Semaphore(CONNECTIONS)

        async def fetch(path: str) -> None:
            async with lanes, self.http.get(f"/{path}", raise_for_status=True) as response:
                await response.read()
                named = []
                if response.content_type in ("text/html", "text/css"):
                    named = re.findall(
                        r'(?:href="|\.\./)((?:static|fonts)/[^"]+)', await response.text()
                    )
            await asyncio.gather(*map(fetch, named))

        await fetch("")
        return 1e3 * (time.perf_counter() - began)

    async def student(self, who: str, rude: bool) -> None:
        await asyncio.sleep(self.dice.uniform(0, 5))
        while True:
            await self.ask(who, "trace", ask := self.prompt())
            for _ in range(10):
                await asyncio.sleep(self.dice.uniform(0.5, 1.5))
                await (self.step if self.numbers else self.look_at_map)(who, ask)
            seed, hang_up = self.dice.randrange(10**6), rude and self.dice.random() < 0.5
            if body := await self.ask(
                who, "write", ask | {"seed": seed, "max_tokens": WRITTEN}, hang_up
            ):
                text = "".join(json.loads(line).get("text", "") for line in body.splitlines())
                self.texts.append((ask["prompt"], seed, text))

    async def present(self, seconds: float) -> list[float]:
        """The milliseconds that each of the presenter's steps takes."""
        times, end = [], time.perf_counter() + seconds
        await self.ask("presenter", "trace", ask := self.prompt())
        while time.perf_counter() < end:
            began = time.perf_counter()
            await self.step("presenter", ask)
            times.append(1e3 * (time.perf_counter() - began))
            await asyncio.sleep(0.3)
        return times

    @asynccontextmanager
    async def lesson(self, students: int, rude: bool = False) -> AsyncIterator[None]:
        self.statuses.clear()
        tasks = [asyncio.create_task(self.student(str(n), rude)) for n in range(students)]
        yield
        for task in tasks:
            task.cancel()
            with suppress(asyncio.CancelledError):
                await task
        failed = sum(count for status, count in self.statuses.items() if status not in (200, 429))
        report(f"{students:,} students: requests", self.statuses.total(), "")
        report(f"{students:,} students: neither 200 nor 429", failed, "", 0)


def machine_speed() -> float:
    """Milliseconds of this thread's own time, which a busy neighbouring machine stretches."""
    began = time.thread_time()
    sum(range(10**6))
    return 1e3 * (time.thread_time() - began)


async def soak(room: Room, server: Server, minutes: float, most: float) -> None:
    """A queue that grew would make the students' own steps slower and slower."""
    process, residents, waits, steps = psutil.Process(server.process.pid), [], [], []
    async with room.lesson(100, rude=True):
        for _ in range(SAMPLES):
            room.waits.clear()
            steps += await room.present(60 * minutes / SAMPLES)
            residents.append(process.memory_info().rss / 1e6)
            waits.append(median(room.waits))
            print(
                f"    {residents[-1]:,.0f} MB; a student's request takes {waits[-1]:.0f} ms; "
                f"a fixed sum takes this machine {machine_speed():.1f} ms",
                flush=True,
            )
    await asyncio.sleep(1)
    busy = await asyncio.to_thread(process.cpu_percent, 1)
    report("with hang-ups: the server's CPU a second after they leave", busy, "%", 5)
    half = SAMPLES // 2
    growth = linear_regression(range(SAMPLES - half), residents[half:]).slope * half
    report("with hang-ups: 429s", room.statuses[429], "", 0)
    report("with hang-ups: memory's growth in the second half", growth, "MB", residents[half] / 50)
    first = median(waits[:half])
    report("with hang-ups: a student's request, first half", first, "ms")
    report("with hang-ups: the same, second half", median(waits[half:]), "ms", 2 * first)
    report("with hang-ups: the presenter's step, median", median(steps), "ms", most)


async def hold_class(server: Server, asked: argparse.Namespace) -> list[tuple[str, int, str]]:
    connector = aiohttp.TCPConnector(limit=0, keepalive_timeout=3)
    async with aiohttp.ClientSession(server.url, connector=connector) as http:
        room = Room(http, asked.public, asked.numbers)
        report("the presenter's step, alone", idle := median(await room.present(3)), "ms")
        most = 2 * idle + 100
        times, *loads = await asyncio.gather(room.present(10), *(room.arrive() for _ in range(100)))
        report("100 arrive in ten seconds: the page's files, median", median(loads), "ms")
        report("100 arrive in ten seconds: the presenter's step, median", median(times), "ms", most)
        async with room.lesson(100):
            times = await room.present(40)
        report("100 students: 429s", room.statuses[429], "", 0)
        report("100 students: the presenter's step, median", median(times), "ms", most)
        report(
            "100 students: the presenter's step, 95th percentile", quantiles(times, n=20)[-1], "ms"
        )
        async with room.lesson(1000):
            times = await room.present(20)
        report("1,000 students: 429s", room.statuses[429], "")
        report("1,000 students: a 429, median", median(room.refusals or [0]), "ms")
        report("1,000 students: the presenter's step, median", median(times), "ms")
        await asyncio.sleep(3)
        report("the presenter's step, afterwards", median(await room.present(3)), "ms", 2 * idle)
        await soak(room, server, asked.minutes, most)
        return room.dice.sample(room.texts, CHECKED)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("minutes", nargs="?", type=float, default=10)
    parser.add_argument("--public", action="store_true")
    parser.add_argument("--numbers", action="store_true")
    asked = parser.parse_args()
    site = ["--public", "--per-address", "100"] if asked.public else []
    print(machine())
    with running_server("--key", KEYS.presenter, "--device", "cpu", *site) as server:
        texts = asyncio.run(hold_class(server, asked))
    model = load("shakespeare", "cpu")
    wrong = sum(generate(model, p, WRITTEN, Settings(seed=s)) != p + text for p, s, text in texts)
    report(f"texts that differ from the plain loop's, of {CHECKED} checked", wrong, "", 0)
    finish()


if __name__ == "__main__":
    main()
