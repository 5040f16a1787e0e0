"""Calling a student's function on each case, and saying what is wrong with it, and where."""

import ast
import copy
import inspect
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from types import CodeType
from typing import Any

import torch
from torch import Tensor

from gptwalk.model.base.places import Instruction, Place, is_users, place_of
from gptwalk.model.checks.findings import Finding
from gptwalk.model.exercises import sheets, solved
from gptwalk.model.exercises.cases import Case, cases
from gptwalk.model.exercises.catalog import Exercise
from gptwalk.model.exercises.comparing import comparison, differing, same, shape_text
from gptwalk.model.exercises.parting import Parting, Search, Solution
from gptwalk.model.exercises.verdicts import Comparison, State, Verdict
from gptwalk.model.recording.tape import Recorder
from gptwalk.model.scripts.running import Script


class Marker:
    """Make it before the script runs, since a script may change torch's settings."""

    def __init__(self, exercise: Exercise, script: Script, before_call: Callable[[], None]) -> None:
        self._exercise, self._script, self._before_call = exercise, script, before_call
        self._solution, self._name = Solution(exercise), f"`{exercise.function}`"
        self._last = exercise.stages[self._solution.last]
        self._cases = [(case, self._solution.stages(case)) for case in cases(exercise)]
        self._signature = inspect.signature(getattr(solved, exercise.function))
        self._given: set[str] = set()
        self._start = self._end = Place(str(script.path), 1)

    def mark(self) -> Verdict:
        function = vars(self._script.main).get(name := self._exercise.function)
        text = self._script.texts[self._start.file]
        self._given = sheets.given_in(text) - {name}
        if node := sheets.functions_in(text).get(name):
            returns = [each.lineno for each in ast.walk(node) if isinstance(each, ast.Return)]
            self._start = self._start._replace(line=node.lineno)
            self._end = self._start._replace(line=max(returns, default=node.body[-1].lineno))
        if not callable(function):
            sentence = (
                f"The file must define {name}({', '.join(self._signature.parameters)}) at its top "
                "level, before anything ends the script."
            )
            return _verdict("stuck", self._start, f"There is no function {self._name}", sentence)
        passed: list[Verdict] = []
        for case, right in self._cases:
            verdict = self._try(function, case, right)
            if verdict.state != "right":
                note = f" It is right for some inputs, but not where {self._described(case)}."
                sentence = verdict.finding.sentence + (note if passed else "")
                return replace(verdict, finding=replace(verdict.finding, sentence=sentence))
            passed.append(verdict)
        return passed[0]

    def is_theirs(self, code: CodeType) -> bool:
        """A function that they were given is not to blame for what they pass to it."""
        is_given = code.co_filename == self._start.file and code.co_name in self._given
        return is_users(code.co_filename) and not is_given

    def blame(self, stack: Iterable[Instruction]) -> Place:
        return next((place_of(*each) for each in stack if self.is_theirs(each[0])), self._end)

    def _fresh(self, case: Case) -> Case:
        self._before_call()
        torch.default_generator.manual_seed(0)
        return copy.deepcopy(case)  # they may work in place

    def _try(self, function: Callable[..., Any], case: Case, right: dict[str, Tensor]) -> Verdict:
        wanted = right[self._solution.last]
        try:
            result = function(*self._fresh(case))
        except BaseException as error:
            return self._stopped(error, case, wanted)
        if not isinstance(result, Tensor):
            kind = "nothing" if result is None else f"a value of type {type(result).__name__}"
            sentence = f"It must return a tensor of shape {shape_text(wanted.shape)}."
            return _verdict("wrong", self._end, f"{self._name} returns {kind}", sentence)
        result = result.detach().cpu()
        if same(result, wanted):
            sentence = f"It gives the right values for all {len(self._cases)} sets of inputs."
            shown = comparison(self._last, result, wanted)
            return _verdict("right", self._start, f"{self._name} is right", sentence, shown)
        found = self._parting(function, case, result)
        stage, wanted = self._exercise.stages[found.stage], right[found.stage]
        place = self.blame(found.op.stack if found.op else ())
        if found.yours.shape != wanted.shape:
            sentence = (
                f"It is {shape_text(result.shape)}, and must be {shape_text(wanted.shape)} when "
                f"{self._described(case)}. {stage.hint}"
            )
            shown = comparison(stage, None, wanted)
            return _verdict("wrong", place, "The result has the wrong shape", sentence, shown)
        sentence = f"{_difference(found.yours, wanted)} {stage.hint}"
        sentence += "" if found.is_sure else " The mistake may be on an earlier line."
        title = f"The {stage.what} {'are' if wanted.ndim else 'is'} not right yet"
        return _verdict("wrong", place, title, sentence, comparison(stage, found.yours, wanted))

    def _parting(self, function: Callable[..., Any], case: Case, result: Tensor) -> Parting:
        """Recording is slow, so the verdict never depends on it."""
        recorder, arguments = Recorder(), self._fresh(case)
        with suppress(Exception):  # such as a loop of more operations than a recording holds
            value = recorder.value(recorder.run(lambda: function(*arguments)))
            found = Search(self._solution, case, value).parting()
            return replace(found, yours=result) if found.stage == self._solution.last else found
        return Parting(self._solution.last, result, None, is_sure=False)

    def _stopped(self, error: BaseException, case: Case, wanted: Tensor) -> Verdict:
        failure = self._script.failure(error, self.is_theirs)
        place = failure.place if failure.place.last_line else self._start
        if type(error) is NotImplementedError and not error.args:
            headline, work, _ = sheets.task(self._exercise)
            sentence = f"{headline} {work} Put your code in place of this `raise`."
            shown = comparison(self._last, None, wanted)
            return _verdict("unwritten", place, f"Write {self._name}", sentence, shown)
        sentence = failure.sentence + ("" if failure.sentence.endswith((".", ")", "?")) else ".")
        if isinstance(error, RuntimeError | IndexError | ValueError):
            sentence += " It must work for any sizes, and not only for the script's."
        return _verdict("wrong", place, f"{self._name} stops here", sentence)

    def _described(self, case: Case) -> str:
        """Such as "q is 2×5×12 and H is 3"."""
        *others, last = [
            f"{name} is {shape_text(each.shape) if isinstance(each, Tensor) else each}"
            for name, each in zip(self._signature.parameters, case, strict=True)
            if not callable(each)
        ]
        return f"{', '.join(others)} and {last}" if others else last


def _difference(yours: Tensor, right: Tensor) -> str:
    if not right.ndim:
        return f"It is {float(yours):.6g}, and should be {float(right):.6g}."
    said = f"{int(differing(yours, right).sum()):,} of {right.numel():,} numbers differ."
    if yours.isnan().any():
        said += " NaN comes of 0 ÷ 0 or ∞ − ∞, as in a softmax over a row that is hidden whole."
    return said


def _verdict(
    state: State, place: Place, title: str, sentence: str, shown: Comparison | None = None
) -> Verdict:
    return Verdict(state, Finding("exercise", place, title, sentence), shown)
