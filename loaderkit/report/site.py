"""Writes the front page and a page for each workload, from stored results alone."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any

import jinja2

from loaderkit.analysis import stored
from loaderkit.analysis.stored import Result
from loaderkit.analysis.summary import summarise
from loaderkit.report import charts
from loaderkit.report.figures import number, seconds, size, with_interval
from loaderkit.workloads import WORKLOADS

RATE = "track_time_per_item"
#: Shown as columns beside the rate, so they need no table of their own.
BESIDE_THE_RATE = ("track_first_batch", "track_peak_pss")


@dataclass(frozen=True)
class Section:
    title: str
    machine: str
    headers: list[str]
    rows: list[list[str]]
    #: Why a row has no figure.
    notes: list[str]
    chart: str | None


def write(results: list[Result], folder: Path) -> None:
    shown = [r for r in stored.newest(results) if not r.benchmark.endswith(BESIDE_THE_RATE)]
    shown.sort(key=lambda result: (result.machine, _version_order(result.stack)))
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__), autoescape=True, trim_blocks=True
    )
    (folder / "charts").mkdir(parents=True, exist_ok=True)
    by_workload = _grouped(shown, lambda result: result.benchmark.partition(".")[0])
    cards = []
    for name in (name for name in WORKLOADS if name in by_workload):
        groups = _grouped(by_workload[name], lambda result: (result.benchmark, result.machine))
        order = sorted(groups, key=lambda key: (".Headline." not in key[0], key))
        sections = [
            _section(groups[key], folder, f"charts/{name}-{index}.svg")
            for index, key in enumerate(order)
        ]
        card = {"name": name, "question": WORKLOADS[name].__doc__}
        page = templates.get_template("workload.html").render(**card, sections=sections)
        (folder / f"{name}.html").write_text(page, "utf-8")
        cards.append({**card, "sections": [s for s in sections if s.title == "Headline"]})
    page = templates.get_template("index.html").render(cards=cards, stacks=_stacks(shown))
    (folder / "index.html").write_text(page, "utf-8")


def _section(results: list[Result], folder: Path, chart: str) -> Section:
    first = results[0]
    is_rate = first.benchmark.endswith(RATE)
    reasons = list(dict.fromkeys(result.skipped for result in results if result.skipped))
    rows = [
        {"stack": result.stack, **result.labels, **_figures(result, reasons)} for result in results
    ]
    headers = list(dict.fromkeys(key for row in rows for key, value in row.items() if value))
    bars = {
        " ".join([result.stack, *result.labels.values()]): result.estimate.inverse()
        for result in results
        if result.estimate and is_rate
    }
    units = {result.unit for result in results if result.estimate}
    drawn = len(bars) > 1 and len(units) == 1
    if drawn:
        charts.rates(bars, units.pop(), folder / chart)
    return Section(
        title=first.benchmark.split(".")[-2],
        machine=first.machine,
        headers=[*headers, "commit"],
        rows=[
            [*(row.get(header, "") for header in headers), result.commit]
            for row, result in zip(rows, results, strict=True)
        ],
        notes=[f"[{index}] {reason}" for index, reason in enumerate(reasons, start=1)],
        chart=chart if drawn else None,
    )


def _figures(result: Result, reasons: list[str]) -> dict[str, str]:
    is_rate = result.benchmark.endswith(RATE)
    header = "rate (95% interval)" if is_rate else "value (95% interval)"
    if result.skipped:
        return {header: f"skipped [{reasons.index(result.skipped) + 1}]"}
    if not result.estimate:
        return {header: "failed"}
    if not is_rate:
        spelled = seconds if result.benchmark.endswith("track_phase") else number
        value, *bounds = vars(result.estimate).values()
        return {
            header: spelled(value) + (f" ({'–'.join(map(spelled, bounds))})" if all(bounds) else "")
        }
    figures = {header: with_interval(result.estimate.inverse(), f" {result.unit}/s")}
    if not result.measurements:
        return figures
    summary = summarise({}, result.unit, result.measurements)
    if summary.epochs and result.unit != "bytes":
        figures["data"] = f"{size(summary.bytes_per_second or 0)}/s"
        figures["from storage"] = f"{median(e['storage_share'] for e in summary.epochs[1:]):.0%}"
    if summary.utilisation is not None:
        figures["utilisation"] = f"{summary.utilisation:.0%}"
    return {
        **figures,
        "first batch": seconds(summary.first_batch or 0),
        "peak PSS": size(summary.peak_pss or 0),
        "findings": ", ".join(finding.code for finding in summary.findings),
    }


def _stacks(results: Iterable[Result]) -> dict[str, str]:
    latest = {result.stack: result for result in sorted(results, key=lambda r: r.dates)}
    return {
        stack: ", ".join(f"{name} {pin}" for name, pin in latest[stack].pins.items())
        for stack in sorted(latest, key=_version_order)
    }


def _grouped(results: Iterable[Result], key: Callable[[Result], Any]) -> dict[Any, list[Result]]:
    groups: dict[Any, list[Result]] = {}
    for result in results:
        groups.setdefault(key(result), []).append(result)
    return groups


def _version_order(name: str) -> tuple[bool, str]:
    """torch-1.6 before torch-1.13, and `current` last."""
    return name == "current", re.sub(r"\d+", lambda digits: digits[0].zfill(12), name)
