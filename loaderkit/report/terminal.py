"""Tables for the terminal."""

from collections.abc import Callable, Iterable

from rich import box
from rich.console import Console
from rich.table import Column, Table

from loaderkit.analysis import stored
from loaderkit.analysis.differences import Difference
from loaderkit.analysis.stats import Estimate
from loaderkit.analysis.summary import Summary
from loaderkit.experiments.grid import Outcome
from loaderkit.report.figures import number, seconds, size, with_interval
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

    def label(case: Summary) -> str:
        return " ".join(f"{key}={spell(case.params[key])}" for key in varied)

    def say(case: Summary, text: str) -> None:
        console.print(f"{label(case)}: {text}" if varied else text, soft_wrap=True)

    for columns in (RATES, EPOCHS, PHASES, FEED, RANKS, THREADS):
        cells = {header: list(map(cell, measured)) for header, cell in columns.items()}
        cells = {header: values for header, values in cells.items() if any(values)}
        if cells:
            keys = {key: [spell(case.params[key]) for case in measured] for key in varied}
            rows = zip(*keys.values(), *cells.values(), strict=True)
            console.print(table([*keys, *cells], map(list, rows)), "")
    if outcome.ceilings:
        console.print("Ceilings here: " + "; ".join(map(_ceiling, outcome.ceilings.items())))
    for goal, rivals in _contests(measured).items():
        best = max(rivals, key=lambda case: case.rate or 0)
        close = [c for c in rivals if c is not best and (c.high or 0) >= (best.low or 1e300)]
        console.print(f"Fastest{goal}: {label(best)}", style="bold")
        if best.setting:
            console.print(f"  Use {best.setting}", soft_wrap=True)
        if close:
            console.print(f"  Its interval overlaps that of: {'; '.join(map(label, close))}")
    remedies = {}
    for case in cases:
        for finding in case.findings:
            say(case, f"[{finding.code}] {finding.evidence}")
            remedies[finding.code] = finding.remedy
        notes = {"skipped": case.skipped, "failed": case.failed, "note": case.facts.get("warning")}
        for kind, note in {**notes, "cuFile": case.facts.get("cufile")}.items():
            if note:
                say(case, f"{kind}: {note}")
    for code, remedy in remedies.items():
        console.print(f"Remedy for {code}: {remedy}", soft_wrap=True)


def show_differences(found: list[Difference], console: Console) -> None:
    def side(version: str | None, origin: str | None) -> str:
        return (version or "–") + (f" ({origin})" if origin else "")

    rows = [
        [
            each.name,
            side(each.a, each.a_origin),
            side(each.b, each.b_origin),
            each.change,
            each.note or "",
        ]
        for each in found
    ]
    console.print(table(["package", "A", "B", "change", ""], rows) if rows else "No differences")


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


def _contests(measured: list[Summary]) -> dict[str, list[Summary]]:
    """Cases compete only where they do the same job."""
    goals = {"none": " loading", "train": " training"}
    contests: dict[str, list[Summary]] = {}
    for case in measured:
        work = [key for key in DIFFERENT_WORK if key in case.params]
        work = [key for key in work if len({c.params[key] for c in measured}) > 1]
        goal = goals.get(case.params.get("consumer", ""), "")
        goal += "".join(f" with {key}={spell(case.params[key])}" for key in work)
        contests.setdefault(goal, []).append(case)
    return {goal: rivals for goal, rivals in contests.items() if len(rivals) > 1}


def _ceiling(entry: tuple[str, Estimate]) -> str:
    name, estimate = entry
    return f"{name} {with_interval(estimate, ' FLOP/s' if name == 'matmul' else ' bytes/s')}"


def _optional(value: float | None, spelled: Callable[[float], str]) -> str:
    return "" if value is None else spelled(value)


def _bandwidth(value: float) -> str:
    return f"{size(value)}/s"


def _by_epoch(key: str, spelled: Callable[[float], str]) -> Callable[[Summary], str]:
    return lambda case: " ".join(spelled(epoch[key]) for epoch in case.epochs)


def _by_rank(key: str) -> Callable[[Summary], str]:
    return lambda c: " ".join(f"{rank[key]:.2f}" for rank in c.ranks) if len(c.ranks) > 1 else ""


def _scheduling(text: str) -> Callable[[Summary], str]:
    return lambda case: text.format(**case.scheduling) if "workers" in case.facts else ""


def _worker_pools(case: Summary) -> str:
    kinds = {
        f"{worker['threads']} in all: "
        + ", ".join(f"{pool['library']} {pool['threads']}" for pool in worker["pools"] or [])
        for worker in case.facts.get("workers", [])
    }
    return "; ".join(sorted(kinds))


DIFFERENT_WORK = ("cache", "data", "resolution", "rollout", "fields", "operation", "resource")
RATES: Columns = {
    "rate (95% interval)": lambda c: with_interval(
        Estimate(c.rate or 0, c.low, c.high), f" {c.unit}/s"
    ),
    "÷ first row": lambda c: with_interval(c.relative) if c.relative else "",
    "data": lambda c: _optional(c.bytes_per_second, _bandwidth),
    "of ceiling": lambda c: _optional(c.share_of_ceiling, lambda v: f"{v:.0%} of {c.ceiling}"),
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
