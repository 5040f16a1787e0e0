"""Finding where a student's values part from the solution's, however their code is arranged.

A value of theirs stands for a stage of the solution if the solution, given that value in the
stage's place, goes on to compute another value of theirs. So a step that is missing is found as
surely as one that is wrong, and a step that is only written differently is not blamed.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from torch import Tensor

from gptwalk.model.exercises import solved
from gptwalk.model.exercises.cases import Case
from gptwalk.model.exercises.catalog import Exercise
from gptwalk.model.exercises.comparing import arrangements, differing, hidden, same
from gptwalk.model.recording.tape import Op, Value
from gptwalk.model.tracing.source import SourceCode


class Solution:
    def __init__(self, exercise: Exercise) -> None:
        code = SourceCode(getattr(solved, exercise.function))
        staged = [each for each in code.assignments if each.variable in exercise.stages]
        self._bind = code.hooked({(each.line, each.variable): each.variable for each in staged}, [])
        self.last = staged[-1].variable
        sources: dict[str, set[str]] = {}
        for each in code.assignments:
            sources[each.variable] = {*each.reads}.union(*(sources.get(n, ()) for n in each.reads))
        # For each stage, those that depend on it.
        self.after = {
            name: [other for other in exercise.stages if name in sources[other]]
            for name in exercise.stages
        }

    def stages(self, case: Case, replaced: Mapping[str, Tensor] | None = None) -> dict[str, Tensor]:
        found = dict(replaced or {})
        self._bind(found.setdefault, iter)(*case)
        return found


@dataclass(frozen=True)
class Parting:
    stage: str
    yours: Tensor
    op: Op | None  # that made it or, if it is an argument, that used it
    is_sure: bool = True  # or else the mistake may lie before it


@dataclass(frozen=True)
class _Suspect:
    parting: Parting
    value: Value
    reach: int  # the last stage that it explains, by its number
    distance: int  # cells that differ from the right ones, hidden ones aside


class Search:
    def __init__(self, solution: Solution, case: Case, result: Value) -> None:
        self._solution, self._case, self._result = solution, case, result
        self._right, self._values = solution.stages(case), _leading_to(result)

    def parting(self) -> Parting:
        right, after = self._right, self._solution.after
        reached = {name for name in right if self._equal_to(name, right[name], self._values)}
        unproved = [name for name in right if after[name] and reached.isdisjoint(after[name])]
        suspects = [each for name in unproved for each in self._suspects(name)]
        if not suspects:
            *_, before, last = right
            return Parting(last, self._result.tensor, self._result.op, before in reached)
        earliest = [each for each in suspects if each.parting.stage == suspects[0].parting.stage]
        best = max(earliest, key=lambda each: each.reach)
        # A step that changes nothing the second time lets one value stand on either side of it.
        rivals = [
            each for each in suspects if each.value is best.value and each.reach >= best.reach
        ]
        return min(rivals, key=lambda each: each.distance).parting

    def _suspects(self, stage: str) -> Iterator[_Suspect]:
        wanted, values = self._right[stage], self._values
        # They may have had the right value, and then spoiled it.
        had = next((n for n, each in enumerate(values) if same(each.tensor, wanted)), None)
        for value, yours in _as(wanted, values[had or 0 :]):
            is_moved = _same_numbers(yours, wanted)
            if same(yours, wanted) or (is_moved and had is not None):
                continue
            reach, user = self._follows(stage, yours, values[values.index(value) + 1 :])
            # Of three splits that misplace their numbers, no one explains what follows.
            if user or (is_moved and value.tensor.shape == wanted.shape):
                found = Parting(stage, yours, value.op or (user.op if user else None))
                distance = int((differing(yours, wanted) & ~hidden(yours)).sum())
                yield _Suspect(found, value, reach, distance)

    def _follows(
        self, stage: str, yours: Tensor, later: Sequence[Value]
    ) -> tuple[int, Value | None]:
        """How far their values follow from `yours`, and the first that does."""
        try:
            then = self._solution.stages(self._case, {stage: yours.type_as(self._right[stage])})
        except RuntimeError, IndexError:  # such as ids that are out of range
            return 0, None
        if same(then[self._solution.last], self._right[self._solution.last]):
            return 0, None  # it differs, and does no harm
        found = [
            ([*self._right].index(name), value)
            for name in self._solution.after[stage]
            if (value := self._equal_to(name, then[name], later))
        ]
        return (found[-1][0], found[0][1]) if found else (0, None)

    def _equal_to(self, stage: str, wanted: Tensor, among: Sequence[Value]) -> Value | None:
        if stage == self._solution.last:  # its layout is part of the task
            return next((each for each in among if same(each.tensor, wanted)), None)
        return next((each for each, tensor in _as(wanted, among) if same(tensor, wanted)), None)


def _leading_to(result: Value) -> list[Value]:
    """In running order. Of those that one line of a loop makes, only the last."""
    found, waiting = {result: None}, [result]
    while waiting:
        op = waiting.pop().op
        waiting += (new := [each for each in (op.inputs if op else ()) if each not in found])
        found |= dict.fromkeys(new)
    ordered = sorted(found, key=lambda each: each.number)
    last = {(v.op.site[0], v.part) if v.op else v: v for v in ordered}
    return sorted(last.values(), key=lambda each: each.number)


def _as(wanted: Tensor, values: Sequence[Value]) -> Iterator[tuple[Value, Tensor]]:
    """Those that could be `wanted`, each in its layout."""
    for value in values:
        if value.tensor.is_floating_point() == wanted.is_floating_point():
            yield from ((value, each) for each in arrangements(value.tensor, wanted.shape))


def _same_numbers(yours: Tensor, right: Tensor) -> bool:
    ordered = (each.flatten().sort().values for each in (yours, right))
    return right.is_floating_point() and same(*ordered)
