"""An exercise under `gptwalk run`. Each save is marked, and then trained from the start."""

import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from gptwalk.model.assembly.language_model import LanguageModel
from gptwalk.model.base.errors import UserError
from gptwalk.model.exercises.catalog import Exercise
from gptwalk.model.exercises.exams import Exam
from gptwalk.model.exercises.sheets import exercise_of
from gptwalk.model.scripts.parcels import Parcel
from gptwalk.model.scripts.processes import Run
from gptwalk.model.scripts.reports import Command, Made, Report, no_model
from gptwalk.server.hosting.script import Hosted
from gptwalk.server.web.errors import StoppingError


class HostedExercise(Hosted):
    def __init__(
        self, command: Command, run: Run, say: Callable[[str], None], exercise: Exercise | None
    ) -> None:
        """With no `exercise`, the file's marker names it, and a save may change that."""
        super().__init__(command, run, say)
        self._exercise, self._follows_marker = exercise or exercise_of(command.script), not exercise
        self._made: Made | None = None
        self._exam: Exam | None = None
        threading.Thread(target=self._follow_saves, daemon=True).start()

    def model(self) -> LanguageModel:
        with self._changed:
            self._changed.wait_for(lambda: self._made or self.status.failure or self._is_closed)
            made, failure = self._made, self.status.failure
        if failure:
            raise UserError(str(failure), code="model_failed", param="model")
        if not made:
            raise StoppingError
        card = {"steps": made.steps} if made.steps else {}
        return Parcel.opened(made.parcel).language_model({**card})

    def close(self) -> None:
        super().close()
        if self._exam:
            self._exam.stop()

    def _follow_saves(self) -> None:
        self._attempt()
        for _ in self._files.until(lambda: self._is_closed):
            with self._changed:
                self._run.stop()
                # It imports torch while the file is marked.
                self._run, self._was_interrupted = Run(self._command), False
            with suppress(UserError, OSError):  # a marker that is being edited changes nothing
                if self._follows_marker:
                    self._exercise = exercise_of(self._command.script) or self._exercise
            self._attempt()

    def _attempt(self) -> None:
        assert self._exercise is not None
        self._exam = Exam(self._command, self._exercise)
        verdict, run = self._exam.verdict(), self._run
        if self._is_closed:
            return run.discard()
        self._files.watch_too(verdict.texts)
        self._say(str(verdict.finding))
        news: dict[str, Any] = {"verdict": verdict, "findings": (), "texts": verdict.texts}
        with self._changed:
            self._made = None
            if verdict.state in ("unwritten", "stuck"):
                run.discard()
                return self._update(True, stage="ended", failure=verdict.finding, **news)
            self._update(stage="starting", failure=None, **news)
        arguments = run, run.reports(), verdict.state == "right"
        threading.Thread(target=self._follow, args=arguments, daemon=True).start()

    def _follow(self, run: Run, reports: Iterator[Report], is_right: bool) -> None:
        """A wrong model is offered only once it is seen to run."""
        made: Made | None = None
        for report in reports:
            with self._changed:
                if run is not self._run or self._is_closed:
                    continue
                if isinstance(report, Made):
                    made = report
                    if made.steps or is_right:
                        self._made = made
                        self._update(True, stage="training" if made.steps else "running")
                elif self._made or (made and not report.failure):
                    is_new, self._made = not self._made, made
                    self._update(is_new, stage="ended", findings=[*filter(None, [report.failure])])
                else:
                    failure = report.failure or no_model(self._command)
                    self._update(True, stage="ended", failure=failure)
