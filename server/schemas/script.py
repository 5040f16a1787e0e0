"""The state of the user's own code, as the page shows it."""

import linecache
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from gptwalk.model.analysis.operations import Operation, describe
from gptwalk.model.base.places import Place, short_name
from gptwalk.model.checks.findings import Evidence, Finding, Mistake
from gptwalk.model.exercises.verdicts import Comparison, State, Verdict
from gptwalk.model.recording.graph import is_idle
from gptwalk.model.recording.runner import CodeError
from gptwalk.model.tracing.operations import headline_of
from gptwalk.server.hosting.own import Stage
from gptwalk.server.schemas.base import Reply
from gptwalk.server.schemas.listings import ListingView, excerpt, extent
from gptwalk.server.schemas.outline import PlaceView, excerpts, place_view

_AROUND = 30  # lines on each side of a finding
_LAST_OPERATIONS = 60  # before an exception


@dataclass(frozen=True)
class FindingView:
    kind: Mistake
    title: str
    sentence: str
    evidence: Evidence | None
    place: PlaceView
    listing: ListingView


@dataclass(frozen=True)
class RanView:
    place: PlaceView
    headline: str
    operation: Operation


@dataclass(frozen=True)
class FailureView:
    title: str
    sentence: str
    place: PlaceView
    listings: list[ListingView]
    shapes: list[tuple[str, tuple[int, ...]]] = field(default_factory=list)  # that met there
    ran: list[RanView] = field(default_factory=list)  # the pass up to it

    @classmethod
    def of(cls, finding: Finding | None, said: str, texts: Mapping[str, str], file: Path) -> Self:
        """With no finding, all that is known is what was `said`."""
        finding = finding or Finding(
            "error", Place(str(file), 1), "The model cannot be walked", said
        )
        view = finding_view(finding, texts, file.parent)
        return cls(view.title, view.sentence, view.place, [view.listing])


@dataclass(frozen=True)
class VerdictView:
    state: State
    finding: FindingView
    comparison: Comparison | None

    @classmethod
    def of(cls, verdict: Verdict, folder: Path) -> Self:
        finding = finding_view(verdict.finding, verdict.texts, folder)
        return cls(verdict.state, finding, verdict.comparison)


class ScriptReply(Reply):
    model: str
    file: str
    revision: int
    version: int  # of the model: 0 until there is one
    stage: Stage
    reloads: bool  # when its file is saved
    failure: FailureView | None
    findings: list[FindingView]
    verdict: VerdictView | None  # if the script is an exercise


def finding_view(finding: Finding, texts: Mapping[str, str], folder: Path) -> FindingView:
    place, name = finding.place, short_name(finding.place.file, folder)
    lines = (texts.get(place.file) or "".join(linecache.getlines(place.file))).split("\n")
    near = range(max(1, place.line - _AROUND), min(len(lines), place.line + _AROUND) + 1)
    at = PlaceView(name, place.line, [], extent(place, lines), None)
    listing = excerpt(name, lines, near)
    return FindingView(finding.kind, finding.title, finding.sentence, finding.evidence, at, listing)


def failure_view(error: CodeError) -> FailureView:
    sources, place = error.sources, error.place
    assert place is not None
    ops = [op for op in error.ran if not is_idle(op)][-_LAST_OPERATIONS:]
    ran = [
        RanView(
            place_view(sources, sources.calls(op)),
            headline_of(op),
            describe(sources, op.outputs[0], op.outputs[0]),
        )
        for op in ops
    ]
    listings = excerpts(sources, {place, *(sources.calls(op)[0] for op in ops)})
    at = place_view(sources, [place])
    return FailureView("The model fails here", error.said, at, listings, error.shapes, ran)
