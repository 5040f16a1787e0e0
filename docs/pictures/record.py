"""Records the README's pictures from the real page: `python run.py pictures`."""

import io
from pathlib import Path

from PIL import Image

from tests.support.browsers import Tab, chromium, opened_tab
from tests.support.servers import running_server

HERE = Path(__file__).parent
HEAD = {"model": "gpt2", "layer": 9, "head": 6}
MOMENTS = [
    ("map", "attn.weights"),
    ("map", "attn.mix"),
    ("idea", "attn.scores"),
    ("idea", "attn.weights"),
    ("idea", "attn.mix"),
    ("numbers", "attn.mix"),
    ("idea", "logits"),
    ("map", "append"),
]
FRAMES, FRAME_MS, REST_MS = 12, 70, 1500
WIDTH = 960


def shot(tab: Tab, /, **state: object) -> Image.Image:
    return Image.open(io.BytesIO(tab.open(**state).page.screenshot())).convert("RGB")


def main() -> None:
    with (
        running_server("--model", "gpt2") as server,
        chromium() as browser,
        opened_tab(browser, server.url) as tab,
    ):
        shot(tab, model="gpt2", view="why", tab="attribution", rival=1757).save(HERE / "why.png")
        times = [n / FRAMES for n in range(FRAMES + 1)]
        frames = [
            shot(tab, **HEAD, detail=detail, step=step, t=t)
            for detail, step in MOMENTS
            for t in times
        ]
    size = (WIDTH, WIDTH * frames[0].height // frames[0].width)
    first, *rest = (frame.resize(size, Image.Resampling.LANCZOS) for frame in frames)
    durations = [*[FRAME_MS] * FRAMES, REST_MS] * len(MOMENTS)
    first.save(HERE / "walk.webp", append_images=rest, duration=durations, loop=0, quality=80)


if __name__ == "__main__":
    main()
