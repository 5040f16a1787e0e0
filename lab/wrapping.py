"""A model that is already in memory, as the page's server holds it."""

from collections.abc import Sequence
from pathlib import Path

from gptwalk.model.assembly.language_model import LanguageModel
from gptwalk.model.checks.findings import Finding
from gptwalk.model.library.catalog import Entry
from gptwalk.server.hosting.own import Own, Status


class Wrapped(Own):
    def __init__(
        self,
        name: str,
        model: LanguageModel,
        findings: Sequence[Finding] = (),
        entry: Entry | None = None,
    ) -> None:
        """`entry` says where it was loaded from, unless it is the user's own module."""
        super().__init__(name, Path.cwd() / name)
        self._model, self.entry = model, entry or self.entry
        self.status = Status(version=1, stage="ended", findings=findings)

    def model(self) -> LanguageModel:
        return self._model
