"""Starting the process that marks a file, and hearing its verdict. Imports no torch."""

from typing import Any

from gptwalk.model.exercises.catalog import Exercise
from gptwalk.model.exercises.verdicts import Verdict
from gptwalk.model.scripts.processes import Isolated
from gptwalk.model.scripts.reports import Command, Ended

PATIENCE = 10  # seconds for one call of the student's function


class Exam(Isolated[Verdict]):
    def __init__(self, command: Command, exercise: Exercise, patience: float = PATIENCE) -> None:
        super().__init__(command, _examine, exercise, patience)

    def verdict(self) -> Verdict:
        [report] = self.reports()
        if isinstance(report, Verdict):
            return report
        assert isinstance(report, Ended)
        assert report.failure is not None
        return Verdict("stuck", report.failure)


def _examine(*arguments: Any) -> None:
    from gptwalk.model.exercises.examining import examine

    examine(*arguments)
