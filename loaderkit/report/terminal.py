"""Tables for the terminal."""

from collections.abc import Callable, Iterable
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Column, Table

from loaderkit.analysis import stored
from loaderkit.analysis.stats import Estimate
from loaderkit.analysis.summary import Summary
from loaderkit.experiments.grid import Outcome
from loaderkit.report.figures import assignments, number, percent, seconds, size, with_interval
from loaderkit.workloads.parameters import spell

Columns = dict[str, Callable[[Summary], str]]


def table(headers: Iterable[str], rows: Iterable[list[str]]) -> Table:
    columns = (Column(header, overflow="fold") for header in headers)
    result = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for row in rows:
        result.add_row(*row)
    return result


def show(outcome: Outcome, console: Console) -> None:
    cases = outcome.cases
    varied = [key for key in cases[0].params if len({spell(c.params[key]) for c in cases}) > 1]
    measured = [case for case in cases if case.rate]

    def label(params: dict[str, Any]) -> str:
        return assignments({key: params[key] for key in varied})

    def say(case: Summary, text: str) -> None:
        console.print(f"{label(case.params)}: {text}" if varied else text, soft_wrap=True)

    for columns in (RATES, EPOCHS, PHASES, FEED, RANKS, THREADS):
        cells = {header: list(map(cell, measured)) for header, cell in columns.items()}
        cells = {header: values for header, values in cells.items() if any(values)}
        if cells:
            keys = {key: [spell(case.params[key]) for case in measured] for key in varied}
            rows = zip(*keys.values(), *cells.values(), strict=True)
            console.print(table([*keys, *cells], map(list, rows)), "")
    if outcome.ceilings:
        console.print("Ceilings here: " + "; ".join(map(_ceiling, outcome.ceilings.items())))
    for best in outcome.fastest:
        console.print(f"{f'Fastest {best.goal}'.strip()}: {label(best.params)}", style="bold")
        if best.setting:
            console.print(f"  Use {best.setting}", soft_wrap=True)
        if best.close:
            console.print(f"  Its interval overlaps that of: {'; '.join(map(label, best.close))}")
    remedies = {}
    if counts := dict.fromkeys(filter(None, map(_counted, measured))):
        console.print(f"Counted {'; '.join(counts)}", soft_wrap=True)
    for case in cases:
        for finding in case.findings:
            say(case, f"[{finding.code}] {finding.evidence}")
            remedies[finding.code] = finding.remedy
        notes = {"skipped": case.skipped, "failed": case.failed, "note": case.facts.get("warning")}
        notes.update(cuFile=case.facts.get("cufile"), restarts=_restarts(case))
        for kind, note in {**notes, "reference": _reference(case)}.items():
            if note:
                say(case, f"{kind}: {note}")
    for code, remedy in remedies.items():
        console.print(f"Remedy for {code}: {remedy}", soft_wrap=True)


def headlines(results: list[stored.Result]) -> str:
    """The headline rates of the machine and commit that were measured last."""
    if not results:
        return "No results yet"
    last = max(results, key=lambda result: result.dates[1])
    lines = [f"Headline rates at {last.commit} on {last.machine}, with 95% intervals:"]
    for result in results:
        workload, _, rest = result.benchmark.partition(".")
        here = (result.machine, result.commit) == (last.machine, last.commit)
        if here and rest == "Headline.track_time_per_item":
            figure = f"skipped: {result.skipped}" if result.skipped else "failed"
            if result.estimate:
                figure = with_interval(result.estimate.inverse(), f" {result.unit}/s")
            name = " ".join([workload, *result.labels.values()])
            lines.append(f"{result.stack:<12} {name:<16} {figure}")
    return "\n".join(lines)


def _reference(case: Summary) -> str | None:
    found = case.reference
    if not found or not found.ratio or not found.rate:
        return "no stored case is comparable" if found else None
    opening = {
        "normal": "normal for this hardware",
        "inconclusive": "off the usual for this hardware, though drift could explain it",
        "ballpark": "only a ballpark, since the reference is other hardware",
    }.get(found.verdict, f"{found.verdict} than usual for this hardware")
    differs = f", which has {assignments(found.differs)}" if found.differs else ""
    text = (
        f"{opening}: {with_interval(found.ratio, '×')} the {number(found.rate.value)} "
        f"{case.unit}/s of {found.stack} on {found.machine}{differs}"
    )
    if found.share_of_ceiling and case.share_of_ceiling and found.ceiling == case.ceiling:
        shares = percent(case.share_of_ceiling), percent(found.share_of_ceiling)
        text += f"; {shares[0]} of the {case.ceiling} ceiling here, {shares[1]} there"
    return text


def _counted(case: Summary) -> str | None:
    first = case.facts.get("counted")
    return first and f"{first['items']:,} items and {size(first['bytes'])} in the first batch"


def _restarts(case: Summary) -> str | None:
    if not case.rate_with_restarts or case.rate_with_restarts > 0.9 * (case.rate or 0):
        return None
    rate = number(case.rate_with_restarts)
    return f"starting the function again is left out of the rate; with it, {rate} items/s"


def _ceiling(entry: tuple[str, Estimate]) -> str:
    name, estimate = entry
    return f"{name} {with_interval(estimate, ' FLOP/s' if name == 'matmul' else ' bytes/s')}"


def _optional(value: float | None, spelled: Callable[[float], str]) -> str:
    return "" if value is None else spelled(value)


def _bandwidth(value: float) -> str:
    return f"{size(value)}/s" if value else ""


def _by_epoch(key: str, spelled: Callable[[float], str]) -> Callable[[Summary], str]:
    return lambda case: " ".join(spelled(epoch[key]) for epoch in case.epochs)


def _by_rank(key: str) -> Callable[[Summary], str]:
    return lambda c: " ".join(f"{rank[key]:.2f}" for rank in c.ranks) if len(c.ranks) > 1 else ""


def _scheduling(text: str) -> Callable[[Summary], str]:
    return lambda c: text.format(**c.scheduling) if {"workers", "counted"} & set(c.facts) else ""


def _worker_pools(case: Summary) -> str:
    kinds = {
        f"{worker['threads']} in all: "
        + ", ".join(f"{pool['library']} {pool['threads']}" for pool in worker["pools"] or [])
        for worker in case.facts.get("workers", [])
    }
    return "; ".join(sorted(kinds))


RATES: Columns = {
    "rate (95% interval)": lambda c: with_interval(
        Estimate(c.rate or 0, c.low, c.high), f" {c.unit}/s"
    ),
    "÷ first row": lambda c: with_interval(c.relative) if c.relative else "",
    "data": lambda c: _optional(c.bytes_per_second, _bandwidth),
    "of ceiling": lambda c: _optional(c.share_of_ceiling, lambda v: f"{percent(v)} of {c.ceiling}"),
    "utilisation": lambda c: _optional(c.utilisation, "{:.0%}".format),
    "first batch": lambda c: _optional(c.first_batch, seconds),
    "peak PSS": lambda c: _optional(c.peak_pss, size),
}
EPOCHS: Columns = {
    "GB/s in each epoch": _by_epoch("bytes_per_second", lambda value: number(value / 1e9)),
    "from storage": _by_epoch("storage_share", "{:.0%}".format),
    "seconds": _by_epoch("seconds", "{:.2f}".format),
    "of them waiting": _by_epoch("waited", "{:.2f}".format),
}
PHASES: Columns = {
    "split of a step": lambda c: ", ".join(f"{name} {v:.0%}" for name, v in c.phases.items())
}
FEED: Columns = {
    "per worker": lambda c: _optional(c.feed.get("per_worker"), _bandwidth),
    "per process": lambda c: _optional(c.feed.get("per_process"), _bandwidth),
    "global": lambda c: _optional(c.feed.get("global"), _bandwidth),
    "steps/s at most": lambda c: _optional(c.feed.get("steps_per_second"), number),
    "decoded ÷ used": lambda c: _optional(c.facts.get("decoded_per_byte_used"), number),
}
RANKS: Columns = {
    "each rank's seconds waiting": _by_rank("waited"),
    "in the barrier": _by_rank("in_barrier"),
    "slowest rank": lambda c: str(c.slowest_rank) if len(c.ranks) > 1 else "",
}
THREADS: Columns = {
    "threads in a worker": _worker_pools,
    "runnable / cores": _scheduling("{runnable_threads:.1f} / {usable_cores:g}"),
    "involuntary switches/s": _scheduling("{involuntary_switches_per_second:,.0f}"),
    "throttled": _scheduling("{throttled_share:.0%}"),
}
