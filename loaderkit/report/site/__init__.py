"""The published pages, made from stored results alone."""

import hashlib
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import jinja2

from loaderkit.analysis import neighbours, sequential
from loaderkit.analysis.neighbours import grouped, version_order
from loaderkit.analysis.stored import Result
from loaderkit.report.site import drawing, exports, tables
from loaderkit.report.site.panels import Findings, Panel
from loaderkit.report.site.questions import QUESTIONS
from loaderkit.report.site.shelf import Shelf, rate
from loaderkit.workloads import WORKLOADS

#: asv's own pages. They are not committed, so ours do not link to them.
EXPLORER = "explorer"
COMMITS_IN_A_CHART = 24


@dataclass(frozen=True)
class Machine:
    name: str
    results: list[Result]
    shelf: Shelf
    #: The machine with the most cases gives the front page its answers.
    is_first: bool

    @property
    def hardware(self) -> dict[str, Any]:
        return dict(_fingerprint(self.results).get("hardware", {}))

    def __str__(self) -> str:
        facts = self.hardware
        if not facts:
            return self.name
        gpus = f"{len(facts['gpus'])} × {facts['gpus'][0]}" if facts["gpus"] else "no GPU"
        return f"{facts['cpu']}, {facts['usable_cores']:g} cores, {facts['ram_gib']} GB, {gpus}"


@dataclass(frozen=True)
class Section:
    """One workload on one machine."""

    workload: str
    machine: Machine
    findings: Findings
    headline: Result | None
    #: By the chart's file.
    panels: dict[str, Panel]
    newest: list[Result]


def write(results: list[Result], folder: Path) -> None:
    (folder / "charts").mkdir(parents=True, exist_ok=True)
    for name, text in _files(results):
        (folder / name).write_bytes(text.encode())


def stale_files(results: list[Result], folder: Path) -> list[str]:
    """Those that are missing, left over, or not what the results give."""
    present = {str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file()}
    left_over = {name for name in present if not name.startswith((f"{EXPLORER}/", "."))}
    stale = []
    for name, text in _files(results):
        left_over.discard(name)
        old = (folder / name).read_text("utf-8", "replace") if name in present else ""
        # Such a chart cannot be compared, but the table behind it is.
        other_matplotlib = "Matplotlib" in old and f">{drawing.SIGNATURE}<" not in old
        if old != text and not (name.endswith(".svg") and other_matplotlib):
            stale.append(name)
    return sorted([*stale, *left_over], key=lambda name: ("/" in name, name))


def _files(results: list[Result]) -> Iterator[tuple[str, str]]:
    by_machine = grouped(results, lambda result: result.machine)
    shelves = {name: Shelf(own) for name, own in by_machine.items()}
    order = sorted(shelves, key=lambda name: (-len(shelves[name].results), name))
    machines = [Machine(name, by_machine[name], shelves[name], name == order[0]) for name in order]
    sections = {
        name: list(filter(None, (_section(name, m) for m in machines))) for name in WORKLOADS
    }
    sections = {name: found for name, found in sections.items() if found}
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    shared = {"sections": sections, "questions": QUESTIONS, "tables": tables, "page_of": _page_of}
    templates.globals.update(shared)

    def page(template: str, **values: object) -> str:
        return templates.get_template(f"{template}.html").render(**values) + "\n"

    yield "index.html", page("index", machines=machines)
    for name, found in sections.items():
        question = QUESTIONS[name].text if name in QUESTIONS else WORKLOADS[name].__doc__
        yield f"{name}.html", page("workload", name=name, question=question)
        for section in found:
            yield from ((file, drawing.svg(panel)) for file, panel in section.panels.items())
    yield "changes.html", page("changes", machines=[(m, *_steps(m)) for m in machines])
    for machine in machines:
        stacks = grouped(machine.shelf.results, lambda result: result.stack)
        stacks = {name: stacks[name] for name in sorted(stacks, key=version_order)}
        pins = {name: max(own, key=lambda r: r.dates).pins for name, own in stacks.items()}
        yield _page_of(machine.name), page("machine", machine=machine, pins=pins)
        for name, own in stacks.items():
            about = {"name": name, "pins": pins[name], "results": own, "pools": _pools(own)}
            text = page("stack", machine=machine, fingerprint=_fingerprint(own), **about)
            yield _page_of(machine.name, name), text
    ordered = sorted(
        results, key=lambda r: (r.machine, version_order(r.stack), r.benchmark, r.dates)
    )
    yield "results.csv", exports.as_csv(ordered)
    yield "results.json", exports.as_json(ordered)


def _section(workload: str, machine: Machine) -> Section | None:
    newest = [result for result in machine.shelf.results if result.workload == workload]
    if not newest:
        return None
    question = QUESTIONS.get(workload)
    findings = question.find(machine.shelf) if question else Findings([], [], [])
    headline = machine.shelf.get(f"{workload}.Headline")
    panels = [*findings.panels, *([_history(headline, machine)] if headline else [])]
    suffix = "" if machine.is_first else f"-{_slug(machine.name)}"
    files = {f"charts/{workload}-{p.name}{suffix}.svg": p for p in panels if p.measured()}
    return Section(workload, machine, findings, headline, files, newest)


def _history(headline: Result, machine: Machine) -> Panel:
    key = headline.benchmark, headline.stack
    same = sorted(
        (r for r in machine.results if (r.benchmark, r.stack) == key), key=lambda r: r.dates
    )
    shown = same[-COMMITS_IN_A_CHART:]
    moments = {r.commit: datetime.fromtimestamp(r.dates[1] // 1000, UTC) for r in shown}
    hours = (max(moments.values()) - min(moments.values())) / timedelta(hours=1)
    drift = (
        f"These were measured up to {hours:,.1f} h apart, so they also show the machine's drift."
    )
    return Panel(
        "history",
        f"History: the headline case on {headline.stack}",
        "lines",
        "commit of loaderkit, oldest first",
        f"{headline.unit}/s",
        {headline.stack: {result.commit: rate(result) for result in shown}},
        f"asv run OLD..NEW -E {headline.stack} -b {headline.workload}.Headline --interleave-rounds",
        drift if hours else "",
        notes={
            (headline.stack, c): f"measured {at:%Y-%m-%d %H:%M} UTC" for c, at in moments.items()
        },
    )


def _steps(machine: Machine) -> tuple[list[dict[str, Any]], int]:
    pairs, examined = neighbours.steps(machine.results, sequential.THRESHOLD)
    by_step: dict[tuple[str, str], list[neighbours.Pair]] = {}
    for pair in sorted(pairs, key=lambda pair: (version_order(pair.a.stack), pair.a.dates[0])):
        a, b = pair.a, pair.b
        step = (a.stack, b.stack) if a.stack != b.stack else (f"{a.stack} {a.commit}", b.commit)
        by_step.setdefault(step, []).append(pair)
    steps = [
        {"ends": ends, "pairs": own, "differs": tables.what_differs(own, machine.results)}
        for ends, own in by_step.items()
    ]
    return steps, examined


def _fingerprint(results: list[Result]) -> dict[str, Any]:
    """The latest."""
    latest = max((r for r in results if r.measurements), key=lambda r: r.dates, default=None)
    return latest.measurements[-1].fingerprint if latest else {}


def _pools(results: list[Result]) -> list[str]:
    pools = (
        p for r in results for m in r.measurements[:1] for p in m.facts.get("thread_pools") or []
    )
    return sorted({f"{p['library']} {p['version'] or ''} ({p['file']})" for p in pools})


def _page_of(machine: str, stack: str | None = None) -> str:
    return (
        f"machine-{_slug(machine)}.html"
        if stack is None
        else f"stack-{_slug(stack)}_{_slug(machine)}.html"
    )


def _slug(name: str) -> str:
    """Safe as a file's name and in a link."""
    is_safe = re.fullmatch(r"[a-z0-9.-]{1,80}", name)
    return name if is_safe else hashlib.sha256(name.encode()).hexdigest()[:12]
