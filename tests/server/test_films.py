"""/api/export/start, frames and finish, with each file read back by another library."""

import base64
import contextlib
import io
import json

import av
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageSequence
from pptx import Presentation
from pypdf import PdfReader

from gptwalk.server.export.films import Film
from gptwalk.server.schemas.export import FilmAsk, Frame
from gptwalk.server.web import limits
from tests.support.servers import wait_for

SIZE = {"width": 64, "height": 48}
WORDS = "<b>&amp; (שלום) \\ 你好 😀\nSecond line"


def encoded(image, kind="PNG"):
    image.save(file := io.BytesIO(), kind, quality=95)
    return base64.b64encode(file.getvalue()).decode()


def flat(colour, size=(64, 48), kind="PNG"):
    return encoded(Image.new("RGB", size, colour), kind)


def made(format, frames, **more):
    film = Film(FilmAsk(format=format, **SIZE, **more))
    film.add([Frame(**frame) for frame in frames])
    return io.BytesIO(film.finish())


@contextlib.contextmanager
def started(server, format="mp4"):
    with server.http.stream("POST", "/api/export/start", json={"format": format, **SIZE}) as held:
        lines = held.iter_lines()
        yield json.loads(next(lines))["id"]


@pytest.mark.parametrize("kind", ["PNG", "JPEG"])
def test_an_mp4_keeps_its_colours_and_every_frame_and_starts_with_its_index(kind):
    colours = [(69, 32, 192), (255, 255, 255), (168, 68, 0)]
    file = made(
        "mp4", [{"image": flat(each, kind=kind), "count": n + 2} for n, each in enumerate(colours)]
    )
    assert file.getvalue().index(b"moov") < file.getvalue().index(b"mdat")
    with av.open(file) as video:
        stream = video.streams.video[0]
        assert (stream.cctx.name, stream.cctx.format.name) == ("h264", "yuv420p")
        assert stream.average_rate == 30
        frames = list(video.decode(stream))
    assert [frame.time for frame in frames] == pytest.approx([n / 30 for n in range(9)])
    seen = np.array([frame.to_ndarray(format="rgb24")[20, 20] for frame in frames])
    assert np.abs(seen - np.repeat(colours, [2, 3, 4], axis=0)).max() <= 4


@settings(max_examples=25)
@given(st.integers(0, 2**32 - 1), st.lists(st.integers(1, 40), min_size=1, max_size=5))
def test_a_gif_of_few_colours_comes_back_exactly(seed, counts):
    dice = np.random.default_rng(seed)
    palette, places = dice.integers(0, 256, (255, 3), np.uint8), dice.integers(0, 255, (48, 64))
    sent = []
    for _ in counts:
        (top, bottom), (left, right) = np.sort(dice.integers(0, 48, (2, 2)))
        places[top:bottom, left:right] = dice.integers(0, 255)
        sent.append(palette[places])
    frames = [
        {"image": encoded(Image.fromarray(each)), "count": count}
        for each, count in zip(sent, counts, strict=True)
    ]
    gif = Image.open(made("gif", frames))
    assert gif.info["loop"] == 0
    for frame, pixels, count in zip(ImageSequence.Iterator(gif), sent, counts, strict=True):
        assert frame.info["duration"] == 50 * count
        assert np.array_equal(frame.convert("RGB"), pixels)


def test_a_gif_of_many_colours_is_near_and_leaves_no_ghost():
    y, x = np.mgrid[:48, :64]
    ramp = np.dstack([4 * x, 5 * y, x + y]).astype(np.uint8)
    half = np.where(x[..., None] < 32, 255, 255 - ramp).astype(np.uint8)
    file = made("gif", [{"image": encoded(Image.fromarray(each))} for each in (ramp, half)])
    first, second = (frame.to_ndarray(format="rgb24") for frame in av.open(file).decode(video=0))
    assert np.abs(first.astype(int) - ramp).mean() < 5
    assert (second[:, :32] == 255).all()


def test_slides_keep_any_text_in_their_notes_and_titles():
    caption = {"text": "Find me 你好\x00", "box": (0.1, 0.1, 0.8, 0.1)}
    frames = [
        {"image": flat("red"), "title": WORDS, "notes": WORDS, "captions": [caption]},
        {"image": flat("blue"), "title": "\x01"},
    ]
    pdf = PdfReader(made("pdf", frames, title=WORDS))
    assert pdf.metadata.title == pdf.outline[0].title == WORDS
    assert [note.get_object()["/Contents"] for note in pdf.pages[0].annotations] == [WORDS]
    assert "Find me" in pdf.pages[0].extract_text()
    assert pdf.pages[1].images[0].image.convert("RGB").getpixel((1, 1)) == (0, 0, 255)
    first, second = Presentation(made("pptx", frames, title=WORDS)).slides
    assert first.notes_slide.notes_text_frame.text == first.shapes.title.text == WORDS
    assert not second.has_notes_slide


@pytest.mark.parametrize(
    ("ask", "said"),
    [
        ({"format": "gif", "seconds": limits.GIF_SECONDS + 1}, "Choose MP4"),
        ({"format": "mp4", "seconds": limits.VIDEO_SECONDS + 1}, "60 minutes"),
        ({"format": "pptx", "clicks": limits.SLIDES + 1}, "1,000 slides"),
        ({"format": "mp4", "width": 63}, "multiple of 2"),
    ],
)
def test_what_is_too_long_is_refused_before_any_frame(server, ask, said):
    reply = server.post("/api/export/start", **SIZE | ask)
    assert reply.status_code == 400
    assert said in reply.json()["error"]["message"]


def test_bad_frames_are_refused_and_the_export_goes_on(server):
    with started(server) as name:
        assert server.post("/api/export/finish", id=name).status_code == 400
        for frame in (
            {"image": flat("red", (32, 32))},
            {"image": flat("red")[:80]},
            {"image": "AAAA"},
            {"image": flat("red"), "count": 10**9},
        ):
            assert server.post("/api/export/frames", id=name, frames=[frame]).status_code == 400
        good = {"image": flat("red"), "count": 3}
        assert server.post("/api/export/frames", id=name, frames=[good]).status_code == 204
        video = server.post("/api/export/finish", id=name)
    assert len(list(av.open(io.BytesIO(video.content)).decode(video=0))) == 3


def test_a_hang_up_frees_the_exports_place(server):
    def status(name):
        return server.post("/api/export/frames", id=name, frames=[]).status_code

    with contextlib.ExitStack() as stack:
        names = [stack.enter_context(started(server, "gif")) for _ in range(limits.FILMS)]
        assert server.post("/api/export/start", format="gif", **SIZE).status_code == 429
        assert {status(name) for name in names} == {204}
    wait_for(lambda: {status(name) for name in names} == {404}, "the exports to be dropped", 10)
