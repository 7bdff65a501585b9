"""What a workload's page is made of, before any of it is drawn."""

from dataclasses import dataclass, field
from typing import Literal

from loaderkit.analysis.stats import Estimate
from loaderkit.report.figures import with_interval

#: By place along the axis. None where the case was not measured.
Series = dict[str, Estimate | None]


@dataclass(frozen=True)
class Table:
    headers: list[str]
    rows: list[list[str]]
    #: Why a row has no figure.
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Panel:
    """A chart, and the table behind it."""

    name: str
    title: str
    #: `traces` have numbers as places; a `heat` map has a series in each row.
    kind: Literal["lines", "bars", "traces", "heat"]
    across: str
    unit: str
    series: dict[str, Series]
    command: str
    caption: str = ""
    #: Reference lines.
    marks: Series = field(default_factory=dict)
    #: By series and place. A heat map outlines the cells that have one.
    notes: dict[tuple[str, str], str] = field(default_factory=dict)
    #: A second line under a place's name.
    subtitles: dict[str, str] = field(default_factory=dict)
    logarithmic: bool = False
    better: str = "higher is better"

    def measured(self) -> dict[str, dict[str, Estimate]]:
        kept = {n: {k: v for k, v in points.items() if v} for n, points in self.series.items()}
        return {name: points for name, points in kept.items() if points}

    def places(self) -> list[str]:
        known = dict.fromkeys(place for points in self.series.values() for place in points)
        return [place for place in known if any(s.get(place) for s in self.series.values())]

    def table(self) -> Table:
        def cell(name: str, place: str) -> str:
            value, note = self.series[name].get(place), self.notes.get((name, place))
            return (with_interval(value) if value else "–") + (f"; {note}" if note else "")

        names = list(self.measured())
        rows = [[place, *(cell(name, place) for name in names)] for place in self.places()]
        marks = [f"{name}: {with_interval(mark)}" for name, mark in self.marks.items() if mark]
        return Table([self.across, *names], rows, marks)


@dataclass(frozen=True)
class Report:
    """What someone else saw on their machine, and what we make of it."""

    theirs: str
    source: str
    ours: str


@dataclass(frozen=True)
class Findings:
    """One question, on one machine."""

    #: Sentences, computed from the results; empty if they do not answer the question.
    answer: list[str]
    panels: list[Panel]
    reports: list[Report]
