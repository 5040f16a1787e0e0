"""Frames into a PDF or a PowerPoint file: one picture a slide, with its words and its notes."""

import io
import re

from fpdf import FPDF, TextMode
from fpdf.fonts import TTFFont
from PIL import Image
from pptx import Presentation
from pptx.util import Emu, Inches

from gptwalk.server.schemas.export import FilmAsk, Frame
from gptwalk.server.web import assets

_INCHES_HIGH = 7.5
_TITLE_ONLY = 5  # among python-pptx's layouts
_NOT_IN_XML = re.compile("[\x00-\x08\x0b-\x1f\ufffe\uffff]")


class Pdf:
    """Notes are a page's annotation, which holds any script, and which pdfpc shows as notes."""

    rate = 0

    def __init__(self, ask: FilmAsk) -> None:
        height = _INCHES_HIGH * 72
        self._pdf = pdf = FPDF(unit="pt", format=(height * ask.width / ask.height, height))
        pdf.set_title(ask.title)
        pdf.set_auto_page_break(False)
        pdf.add_font("text", fname=assets.FONTS["text"] / "Figtree[wght].ttf")
        pdf.set_font("text", size=13)
        assert isinstance(pdf.current_font, TTFFont)
        self._letters, self._title, self.size = pdf.current_font.cmap, "", 0

    def add(self, image: Image.Image, frame: Frame) -> None:
        pdf = self._pdf
        pdf.add_page()
        if frame.title and frame.title != self._title:
            pdf.start_section(frame.title)
        self._title, self.size = frame.title, self.size + len(frame.image)
        pdf.image(io.BytesIO(frame.image), 0, 0, pdf.w, pdf.h)
        with pdf.local_context(text_mode=TextMode.INVISIBLE):  # so that it can be searched
            for caption in frame.captions:
                x, y, width, _ = caption.box
                pdf.set_xy(max(0, x) * pdf.w, max(0, y) * pdf.h)
                text = "".join(each if ord(each) in self._letters else " " for each in caption.text)
                pdf.multi_cell(max(0.1, width) * pdf.w, text=text, align="L")
        if frame.notes:
            pdf.text_annotation(pdf.w - 16, 2, frame.notes, 14, 14, flags=())  # not printed

    def finish(self) -> bytes:
        return bytes(self._pdf.output())


class PowerPoint:
    rate = 0

    def __init__(self, ask: FilmAsk) -> None:
        self._deck, self.size = Presentation(), 0
        height = Inches(_INCHES_HIGH)
        self._sides = Emu(height * ask.width // ask.height), height
        self._deck.slide_width, self._deck.slide_height = self._sides
        about = self._deck.core_properties
        about.title, about.comments, about.last_modified_by = _clean(ask.title)[:255], "", ""

    def add(self, image: Image.Image, frame: Frame) -> None:
        self.size += len(frame.image)
        slide = self._deck.slides.add_slide(self._deck.slide_layouts[_TITLE_ONLY])
        slide.shapes.title.text = _clean(frame.title)  # behind the picture, for the outline
        picture = slide.shapes.add_picture(io.BytesIO(frame.image), 0, 0, *self._sides)
        words = " ".join(caption.text for caption in frame.captions)
        picture.element.nvPicPr.cNvPr.set("descr", _clean(words))  # for a screen reader
        if frame.notes:
            slide.notes_slide.notes_text_frame.text = _clean(frame.notes)

    def finish(self) -> bytes:
        self._deck.save(file := io.BytesIO())
        return file.getvalue()


def _clean(text: str) -> str:
    return _NOT_IN_XML.sub("", text)
