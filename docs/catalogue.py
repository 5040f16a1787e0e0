"""Writes static/languages/en.json, from the sentences in the page's source."""

import ast
import json
import re
from collections.abc import Iterator
from html.parser import HTMLParser
from pathlib import Path

from gptwalk.server.web import assets, languages

ROOT = Path(__file__).parents[1]
# The headlines, captions and titles that the server writes for the page.
FROM_THE_SERVER = (
    "model/tracing/tables.py",
    "model/tracing/operations.py",
    "model/lessons/*.py",
    "model/checks/*.py",
    "server/hosting/examples.py",
)
_TEXT = re.compile(r"((?:\\.|[^\\`])*?)(`|\$\{)", re.DOTALL)
_IN_CODE = re.compile(r'[{}`]|"(?:\\.|[^"\\])*"')
# For each maker, the arguments that a reader sees.
_SHOWN = {
    "Step": (4, 5), "Example": (0,), "Spelling": (0,), "Figure": (0, 1), "panel": (0,),
    "slider": (0,), "Finding": (2, 3), "_finding": (2, 3),
}  # fmt: skip


def in_script(code: str) -> Iterator[str]:
    """Every template that is tagged `tr` or `say`."""
    code = assets.lean(code)
    return (_key(_template(code, tag.end())[0]) for tag in re.finditer(r"\b(tr|say)`", code))


def _template(code: str, at: int) -> tuple[list[str], int]:
    """The texts of the template that opens before `at`, and the place after its end."""
    texts = []
    while found := _TEXT.match(code, at):
        texts.append(re.sub(r"\\(.)", r"\1", found[1].replace("\\n", "\n")))
        at, depth = found.end(), int(found[2] == "${")
        if not depth:
            break
        while depth and (sign := _IN_CODE.search(code, at)):
            at = _template(code, sign.end())[1] if sign[0] == "`" else sign.end()
            depth += {"{": 1, "}": -1}.get(sign[0], 0)
    return texts, at


def in_python(code: str) -> Iterator[str]:
    for node in ast.walk(ast.parse(code)):
        shown: list[ast.expr] = []
        if isinstance(node, ast.Call):
            places = _SHOWN.get(ast.unparse(node.func).rpartition(".")[2], ())
            shown = [node.args[n] for n in places if n < len(node.args)]
        elif isinstance(node, ast.Assign) and isinstance(table := node.value, ast.Dict):
            sides = {"_HEADLINES": table.values, "SENTENCES": table.keys, "others": table.keys}
            shown = [*filter(None, sides.get(ast.unparse(node.targets[0]), ()))]
        for each in shown:
            texts = [""]
            for part in each.values if isinstance(each, ast.JoinedStr) else [each]:
                if isinstance(part, ast.Constant):
                    texts[-1] += str(part.value)
                else:
                    texts.append("")
            yield _key(texts)


class _Markup(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.found: list[str] = []
        self._skips = False

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._skips = tag in ("script", "kbd", "title") or ("translate", "no") in attrs
        shown = ("title", "aria-label", "placeholder", "data-words")
        self.found += [value for name, value in attrs if name in shown and value]

    def handle_endtag(self, tag: str) -> None:
        self._skips = False

    def handle_data(self, data: str) -> None:
        self.found += [] if self._skips else [data.strip()]


def _key(texts: list[str]) -> str:
    return texts[0] + "".join(f"{{{n}}}{text}" for n, text in enumerate(texts[1:]))


def messages() -> dict[str, str | dict[str, str]]:
    """In the order of the source, so that a translator sees a picture's words together."""
    markup = _Markup()
    for name in ("page.html", "notes.html"):
        markup.feed(assets.templates.get_template(name).render(views=assets.VIEWS))
    scripts = [file.read_text("utf-8") for file in sorted(assets.STATIC.rglob("*.js"))]
    files = [file for pattern in FROM_THE_SERVER for file in sorted(ROOT.glob(pattern))]
    keys = [
        *markup.found,
        *(key for code in scripts for key in in_script(code)),
        *(key for file in files for key in in_python(file.read_text("utf-8"))),
    ]
    found: dict[str, str | dict[str, str]] = {k: k for k in keys if re.search("[A-Za-z]{2}", k)}
    for noun in re.findall(r'\bcounted\([^"`]*?"([\w ]+)",?\s*\)', "".join(scripts)):
        found[f"{{0}} {noun}s"] = {"one": f"{{0}} {noun}", "other": f"{{0}} {noun}s"}
    return found


def text() -> str:
    whole = languages.Catalogue.model_validate({"messages": messages()}).model_dump()
    return json.dumps(whole, indent=2, ensure_ascii=False) + "\n"


if __name__ == "__main__":
    (languages.SHIPPED / f"{languages.SOURCE}.json").write_text(text(), "utf-8")
