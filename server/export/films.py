"""A video or a deck of slides while its frames arrive. Nothing of it is on disk meanwhile."""

import io
import threading
from collections.abc import Callable, Sequence
from typing import Protocol

from PIL import Image

from gptwalk.model.base.errors import UserError
from gptwalk.server.schemas.export import FilmAsk, Frame
from gptwalk.server.web import limits

_MEDIA_TYPES = {
    "mp4": "video/mp4",
    "gif": "image/gif",
    "pdf": "application/pdf",
    "pptx": "application/vnd.openxmlformats-officedocument.presentationml.presentation",
}


class _Writer(Protocol):
    rate: int

    @property
    def size(self) -> int: ...
    def add(self, image: Image.Image, frame: Frame) -> None: ...
    def finish(self) -> bytes: ...


def _writer(ask: FilmAsk, is_wanted: Callable[[], bool]) -> _Writer:
    """Their libraries are imported only now, which keeps the server's start quick."""
    if ask.format in ("mp4", "gif"):
        from gptwalk.server.export.video import Gif, Mp4

        return Mp4(ask, is_wanted) if ask.format == "mp4" else Gif(ask)
    from gptwalk.server.export.slides import Pdf, PowerPoint

    return Pdf(ask) if ask.format == "pdf" else PowerPoint(ask)


class Film:
    def __init__(self, ask: FilmAsk) -> None:
        self._ask, self._frames, self._lock = ask, 0, threading.Lock()
        self.media_type, self.is_open = _MEDIA_TYPES[ask.format], True
        self._check_length(ask.clicks, ask.seconds)
        self._writer = _writer(ask, lambda: self.is_open)
        self.rate = self._writer.rate

    def add(self, frames: Sequence[Frame]) -> None:
        with self._lock:
            count = self._frames + sum(frame.count if self.rate else 1 for frame in frames)
            self._check_length(count, count // (self.rate or 1))
            for frame in frames:
                self._check_open()
                self._writer.add(self._decoded(frame.image), frame)
                self._frames += frame.count if self.rate else 1
                if self._writer.size > limits.FILM_BYTES:
                    self.is_open = False
                    most = limits.FILM_BYTES // 10**6
                    raise _too_long(f"The file would pass {most} MB. Export less at a time.")

    def finish(self) -> bytes:
        with self._lock:
            self._check_open()
            if not self._frames:
                raise UserError("This export has no frames yet.")
            self.is_open = False
            return self._writer.finish()

    def _check_open(self) -> None:
        if not self.is_open:
            raise UserError("This export has ended. Start it again.", code="export_ended")

    def _check_length(self, slides: int, seconds: float) -> None:
        match self._ask.format:
            case "gif" if seconds > limits.GIF_SECONDS:
                most = limits.GIF_SECONDS // 60
                raise _too_long(f"A GIF may last {most} minutes, and this is longer. Choose MP4.")
            case "mp4" if seconds > limits.VIDEO_SECONDS:
                most = limits.VIDEO_SECONDS // 60
                raise _too_long(f"A video may last {most} minutes, and this is longer. Split it.")
            case "pdf" | "pptx" if slides > limits.SLIDES:
                raise _too_long(f"A deck may have {limits.SLIDES:,} slides. Split this one.")

    def _decoded(self, data: bytes) -> Image.Image:
        size = self._ask.width, self._ask.height
        try:
            image = Image.open(io.BytesIO(data), formats=["PNG", "JPEG"])
            if image.size == size:
                return image if self._ask.format == "mp4" else image.convert("RGB")
        except OSError, SyntaxError, ValueError, Image.DecompressionBombError:
            pass
        raise UserError("A frame must be a PNG or a JPEG of {} × {}.".format(*size), param="frames")


def _too_long(message: str) -> UserError:
    return UserError(message, code="export_too_long")
