"""A module of the user's own, as the page's server holds it."""

from collections.abc import Sequence
from pathlib import Path

from gptwalk.model.assembly.language_model import LanguageModel
from gptwalk.model.checks.findings import Finding
from gptwalk.server.hosting.own import Own, Status


class Wrapped(Own):
    def __init__(self, name: str, model: LanguageModel, findings: Sequence[Finding]) -> None:
        super().__init__(name, Path.cwd() / name)
        self._model = model
        self.status = Status(version=1, stage="ended", findings=findings)

    def model(self) -> LanguageModel:
        return self._model
