"""The page with its styles, fonts, modules and data inside it."""

import base64
import gzip
import io
import json
import posixpath
import re
from functools import cache
from pathlib import Path

from gptwalk.server.export.bundle import Bundle
from gptwalk.server.web import assets

_IMPORT = re.compile(r'(^(?:import .*|\}) from |^import |\bimport\()"(\.[^"]+)"', re.MULTILINE)
_FONT = re.compile(r'url\("\.\./\.\./fonts/(\w+)/([^"]+)"\)')
# Latin, punctuation, arrows and mathematics. A figure takes any other letter from the system.
_FIGURES_LETTERS = [*range(0x20, 0x100), *range(0x2010, 0x2230), 0x21B5]


def document(bundle: Bundle | None, start: str, view: str | None = None) -> str:
    """`start` is the fragment of the moment at which the file opens.

    With no bundle, its data is put in later or comes some other way. With a `view`, it is a
    figure: that view's picture, and nothing around it.
    """
    embed = view is not None
    entry = "js/export/figure.js" if embed else "js/main.js"
    names = _needed_by(entry, f"js/views/{view}/view.js") if embed else assets.modules()
    sheets = [*assets.SHEETS, *["css/embed.css"] * embed]
    styles = "".join((assets.STATIC / sheet).read_text("utf-8") for sheet in sheets)
    fonts = _FONT.sub(lambda found: _font(assets.FONTS[found[1]] / found[2], embed), styles)
    packed = {"styles": fonts, "modules": {name: _module(name) for name in names}}
    page = assets.templates.get_template("page.html").render(
        views=[view] if embed else assets.VIEWS,
        embedded=bundle and vars(bundle),
        start=start,
        embed=embed,
        entry=entry,
        packed=base64.b64encode(gzip.compress(json.dumps(packed).encode(), 9, mtime=0)).decode(),
    )
    return re.sub(r"\n\s+", "\n", page)


def _needed_by(*entries: str) -> list[str]:
    """Those modules and all that they import, but for what they load only on demand."""
    found = [*entries]
    for name in found:
        imports = _IMPORT.findall(assets.lean((assets.STATIC / name).read_text("utf-8")))
        targets = {_resolved(name, path) for opening, path in imports if opening != "import("}
        found += sorted(targets.difference(found))
    return found


def _resolved(name: str, path: str) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(name), path))


def _module(name: str) -> str:
    """A module at a data: address cannot import by a relative path, so each gets a bare name."""

    def absolute(found: re.Match[str]) -> str:
        return f'{found[1]}"gptwalk/{_resolved(name, found[2])}"'

    return _IMPORT.sub(absolute, assets.lean((assets.STATIC / name).read_text("utf-8")))


@cache
def _font(file: Path, is_cut: bool) -> str:
    data = file.read_bytes()
    if is_cut:
        from fontTools import subset, ttLib  # type: ignore[import-untyped]

        font = ttLib.TTFont(file)
        cutter = subset.Subsetter(subset.Options(layout_features=["kern"]))
        cutter.populate(unicodes=_FIGURES_LETTERS)
        cutter.subset(font)
        font.save(kept := io.BytesIO())
        data = kept.getvalue()
    return f'url("data:font/ttf;base64,{base64.b64encode(data).decode()}")'
