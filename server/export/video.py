"""Frames into an MP4 or a GIF, as they come."""

import io
import tempfile
from collections.abc import Callable
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from av.video.frame import PictureType
from av.video.reformatter import ColorRange, Colorspace, Interpolation, VideoReformatter
from numpy.typing import NDArray
from PIL import GifImagePlugin, Image

from gptwalk.model.base.errors import UserError
from gptwalk.server.schemas.export import FilmAsk, Frame

_BT709 = 1  # which players assume for HD
_CLEAR = 255  # a GIF's transparent index
_EXACT = 64  # of its colours are the commonest as they are, so that flat areas leave no ghosts


class Mp4:
    """H.264 in yuv420p at a constant rate, which PowerPoint, Keynote and browsers all play."""

    rate = 30

    def __init__(self, ask: FilmAsk, is_wanted: Callable[[], bool]) -> None:
        self._is_wanted, self._file, self._count = is_wanted, io.BytesIO(), 0
        self._container = av.open(self._file, "w", format="mp4")
        self._reformatter = VideoReformatter()
        options = {"preset": "superfast", "bf": "0", "crf": "20"}
        self._stream = stream = self._container.add_stream("libx264", self.rate, options)
        assert isinstance(stream, av.VideoStream)
        codec = stream.cctx
        codec.width, codec.height, codec.pix_fmt = ask.width, ask.height, "yuv420p"
        codec.colorspace = codec.color_primaries = codec.color_trc = _BT709
        codec.color_range, codec.thread_type = ColorRange.MPEG, "FRAME"

    @property
    def size(self) -> int:
        return self._file.tell()

    def add(self, image: Image.Image, frame: Frame) -> None:
        # FFmpeg's decoder spares a JPEG the way through RGB, which halves the time.
        decoder = av.CodecContext.create("mjpeg" if image.format == "JPEG" else "png", "r")
        assert isinstance(decoder, av.VideoCodecContext)
        try:
            [decoded] = decoder.decode(av.Packet(frame.image))
        except av.FFmpegError, ValueError:
            raise UserError("A frame's image is damaged.", param="frames") from None
        picture = self._reformatter.reformat(
            decoded,
            format="yuv420p",
            dst_colorspace=Colorspace.ITU709,
            dst_color_range=ColorRange.MPEG,
            interpolation=Interpolation.BILINEAR
            | Interpolation.ACCURATE_RND,  # or white is greenish
        )
        picture.pict_type = PictureType.NONE  # or every frame would be a key frame
        picture.time_base = Fraction(1, self.rate)
        for _ in range(frame.count):
            if not self._is_wanted():
                return
            picture.pts, self._count = self._count, self._count + 1
            self._container.mux(self._stream.encode(picture))

    def finish(self) -> bytes:
        self._container.mux(self._stream.encode())
        self._container.close()
        self._file.seek(0)
        # To move the index to the front, FFmpeg opens the file again by its name.
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "video.mp4"
            with (
                av.open(self._file, "r") as source,
                av.open(path, "w", options={"movflags": "+faststart"}) as target,
            ):
                stream = target.add_stream_from_template(source.streams.video[0])
                for packet in source.demux():
                    if packet.dts is not None:
                        packet.stream = stream
                        target.mux(packet)
            return path.read_bytes()


class Gif:
    """Each frame holds only the pixels that changed, with a palette of its own for them."""

    rate = 20  # a GIF counts in hundredths of a second

    def __init__(self, ask: FilmAsk) -> None:
        blank = Image.new("P", (ask.width, ask.height))
        header, _ = GifImagePlugin.getheader(blank, info={"loop": 0})
        self._data = bytearray(b"".join(header))
        self._before = np.full((ask.height, ask.width), 1 << 24, np.uint32)  # unlike any colour

    @property
    def size(self) -> int:
        return len(self._data)

    def add(self, image: Image.Image, frame: Frame) -> None:
        pixels = np.asarray(image.convert("RGBA")).view("<u4")[..., 0] & 0xFFFFFF
        changed, self._before = pixels != self._before, pixels
        changed[0, 0] |= not changed.any()  # a frame cannot be empty
        rows, cols = np.flatnonzero(changed.any(1)), np.flatnonzero(changed.any(0))
        box = np.s_[rows[0] : rows[-1] + 1, cols[0] : cols[-1] + 1]
        palette, places = _quantized(pixels[box][changed[box]])
        indices = np.full(changed[box].shape, _CLEAR, np.uint8)
        indices[changed[box]] = places
        patch = Image.fromarray(indices)
        patch.putpalette(palette.tobytes().ljust(3 * 256, b"\0"))
        look = {"transparency": _CLEAR, "disposal": 1, "include_color_table": True}
        duration = frame.count * 1000 // self.rate
        corner = int(cols[0]), int(rows[0])
        self._data += b"".join(GifImagePlugin.getdata(patch, corner, duration=duration, **look))

    def finish(self) -> bytes:
        return bytes(self._data + b";")


def _quantized(pixels: NDArray[np.uint32]) -> tuple[NDArray[np.uint8], NDArray[np.intp]]:
    """A palette (colours, 3), and each pixel's place in it."""
    packed, counts = np.unique(pixels, return_counts=True)
    colours = packed.astype("<u4").view(np.uint8).reshape(-1, 4)[:, :3]
    places = np.searchsorted(packed, pixels)
    if len(colours) <= _CLEAR:
        return colours, places
    spread = Image.fromarray(colours[None]).quantize(_CLEAR - _EXACT).getpalette()
    common = colours[np.argsort(-counts)[:_EXACT]]
    palette = np.vstack([common, np.array(spread, np.uint8).reshape(-1, 3)])[:_CLEAR]
    wide = palette.astype(np.float32)
    nearest = [
        ((wide**2).sum(1) - 2 * part @ wide.T).argmin(1)
        for part in np.array_split(colours.astype(np.float32), len(colours) // 20_000 + 1)
    ]
    return palette, np.concatenate(nearest)[places]
