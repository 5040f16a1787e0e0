"""A slide's formula, typeset as outlines, so that it needs no font wherever it is shown."""

import html
import re
from functools import lru_cache
from xml.etree.ElementTree import Element

from gptwalk.model.base.errors import UserError

_SIZE = 48  # pixels, which leaves a script's script above 18
_DEEPEST = 13  # in MathML, where attention's formula has 9. Each level doubles the time.
_WORDS = re.compile(r"\\text\w*\{[^{}]*\}")  # copied into MathML as they are, <eos> and all


@lru_cache(maxsize=64)
def typeset(latex: str) -> str:
    """SVG, in black."""
    from latex2mathml.converter import convert_to_element
    from ziamath.zmath import Latex  # it reads its font on import

    escaped = _WORDS.sub(lambda found: html.escape(found[0], quote=False), latex)
    try:
        if _depth(convert_to_element(escaped)) <= _DEEPEST:
            return str(Latex(escaped, size=_SIZE).svg())
        problem = "is nested too deeply. Give one of its parts a name."
    except Exception:  # the parser's errors share no class
        problem = "is not LaTeX that can be typeset. Check its braces and its commands."
    raise UserError(f"The formula {latex:.80} {problem}", code="bad_formula")


def _depth(element: Element) -> int:
    return 1 + max(map(_depth, element), default=0)
