"""Running a script as Python would, and keeping the text of each of the user's files that runs."""

import builtins
import sys
import traceback
import types
from collections.abc import Callable
from importlib.machinery import SourceFileLoader
from importlib.util import decode_source
from pathlib import Path

from torch import Tensor

from gptwalk.model.base.places import Place, is_users, place_of
from gptwalk.model.checks.findings import Finding
from gptwalk.model.scripts.reports import Command


class Script:
    def __init__(self, command: Command, name: str = "__main__") -> None:
        self.command, self.path = command, command.script.absolute()
        self.texts: dict[str, str] = {}
        self.main = types.ModuleType(name)

    def run(self) -> BaseException | None:
        """Returns whatever ended it early. A successful `sys.exit` does not count."""
        usual = SourceFileLoader.get_code

        def get_code(loader: SourceFileLoader, name: str) -> types.CodeType | None:
            return self._compiled(loader.path) if is_users(loader.path) else usual(loader, name)

        SourceFileLoader.get_code = get_code  # type: ignore[method-assign, assignment]
        vars(self.main).update(__file__=str(self.path), __builtins__=builtins)
        sys.modules["__main__"] = sys.modules[self.main.__name__] = self.main
        sys.argv = [str(self.command.script), *self.command.arguments]
        sys.path.insert(0, str(self.path.resolve().parent))
        try:
            exec(self._compiled(str(self.path)), vars(self.main))
        except SystemExit as ending:
            return ending if ending.code else None
        except BaseException as error:
            return error
        return None

    def _compiled(self, file: str) -> types.CodeType:
        """Never from cached bytecode, which may not be that of the text that is shown."""
        source = Path(file).read_bytes()
        self.texts[file] = ""
        code = compile(source, file, "exec", dont_inherit=True)
        self.texts[file] = decode_source(source)
        return code

    def failure(
        self, error: BaseException, may_blame: Callable[[types.CodeType], bool] = lambda code: True
    ) -> Finding:
        """At the innermost line of the user's, with the shapes of the tensors that it names."""
        said = traceback.format_exception_only(error)[-1].strip()
        place, shapes, at = Place(str(self.path), 1), {}, error.__traceback__
        while at:
            if is_users((frame := at.tb_frame).f_code.co_filename) and may_blame(frame.f_code):
                place = place_of(frame.f_code, at.tb_lasti)
                lines = self.texts.get(place.file, "").split("\n")[place.line - 1 :]
                words = set(_words("".join(lines[: max(1, place.last_line - place.line + 1)])))
                named = {name: each for name, each in frame.f_locals.items() if name in words}
                shapes = {name: v.shape for name, v in named.items() if isinstance(v, Tensor)}
            at = at.tb_next
        if isinstance(error, SyntaxError) and error.filename in self.texts:
            place, shapes = Place(error.filename, error.lineno or 1), {}
            self.texts[place.file] = Path(place.file).read_text("utf-8", "replace")
        met = "; ".join(f"{name} is {'×'.join(map(str, shape))}" for name, shape in shapes.items())
        sentence = said + (f" (Here {met}.)" if met else "")
        return Finding("error", place, "The script stopped here", sentence)

    def unsent(self, error: Exception) -> Finding:
        sentence = (
            f"It holds something that cannot be pickled: {error}. Keep that outside the model."
        )
        return Finding("error", Place(str(self.path), 1), "The model cannot be copied", sentence)


def _words(code: str) -> list[str]:
    return "".join(each if each.isidentifier() or each.isdigit() else " " for each in code).split()
