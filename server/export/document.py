"""The page with its styles, fonts, modules and data inside it."""

import posixpath
import re
from urllib.parse import quote

from gptwalk.server.export.bundle import Bundle
from gptwalk.server.web import assets

_IMPORT = re.compile(r'^((?:import .*|\}) from )"(\.[^"]+)";$', re.MULTILINE)
_FONT = re.compile(r'url\("\.\./\.\./fonts/(\w+)/([^"]+)"\)')


def document(bundle: Bundle, start: str) -> str:
    """`start` is the fragment of the moment at which the file opens."""
    imports = {f"gptwalk/{name}": _module(name) for name in assets.modules()}
    styles = "".join((assets.STATIC / sheet).read_text("utf-8") for sheet in assets.SHEETS)
    return assets.templates.get_template("page.html").render(
        views=assets.VIEWS,
        embedded={**vars(bundle), "start": start},
        imports=imports,
        styles=_FONT.sub(_font, styles),
    )


def _module(name: str) -> str:
    """A module at a data: address cannot import by a relative path, so each gets a bare name."""

    def absolute(found: re.Match[str]) -> str:
        target = posixpath.normpath(posixpath.join(posixpath.dirname(name), found[2]))
        return f'{found[1]}"gptwalk/{target}";'

    code = _IMPORT.sub(absolute, (assets.STATIC / name).read_text("utf-8"))
    return "data:text/javascript;charset=utf-8," + quote(code, safe=" !$()*+,/:;=@[]{}`|")


def _font(found: re.Match[str]) -> str:
    return f'url("{assets.data_url("font/ttf", assets.FONTS[found[1]] / found[2])}")'
