"""Stored results as rows of text."""

from statistics import median

from loaderkit.analysis import listings, neighbours, stored
from loaderkit.analysis.differences import differences
from loaderkit.analysis.stored import Result
from loaderkit.analysis.summary import summarise
from loaderkit.report.figures import assignments, number, percent, seconds, size, with_interval
from loaderkit.report.site.panels import Table
from loaderkit.workloads import WORKLOADS

#: Shown as columns beside the rate, so they need no table of their own.
BESIDE_THE_RATE = (stored.FIRST_BATCH, ".track_peak_pss")
#: Runs further apart than this did not take turns.
SAME_RUN_HOURS = 1


def cases(results: list[Result]) -> dict[str, Table]:
    """A table for each benchmark class, the headline first."""
    shown = [result for result in results if not result.benchmark.endswith(BESIDE_THE_RATE)]
    shown.sort(key=lambda result: neighbours.version_order(result.stack))
    groups = neighbours.grouped(shown, lambda result: result.benchmark.rpartition(".")[0])
    order = sorted(groups, key=lambda name: (not name.endswith(".Headline"), name))
    return {name: _cases(groups[name]) for name in order}


def skips(results: list[Result]) -> dict[str, list[str]]:
    """By benchmark class, why cases were skipped on every stack that tried them."""
    reasons: dict[str, dict[str, None]] = {}
    for same in neighbours.grouped(results, case_name).values():
        if all(result.skipped for result in same):
            name = same[0].benchmark.rpartition(".")[0]
            reasons.setdefault(name, {}).update(dict.fromkeys(str(r.skipped) for r in same))
    return {name: list(own) for name, own in sorted(reasons.items())}


def case_name(result: Result) -> str:
    return f"{result.benchmark.rpartition('.')[0]} {assignments(result.labels)}".strip()


def settings(result: Result, results: list[Result]) -> str:
    """The words that give the case on the command line."""
    measured = _measured_beside(result, results)
    kind = WORKLOADS.get(result.workload)
    params = measured.params if measured else {}
    return assignments({k: v for k, v in params.items() if v != getattr(kind, k, None)})


def figure(result: Result) -> str:
    """With its unit and its interval."""
    if not result.estimate:
        return "skipped" if result.skipped else "failed"
    if result.benchmark.endswith(stored.RATE):
        return with_interval(result.estimate.inverse(), f" {result.unit}/s")
    spelled = seconds if result.benchmark.endswith(("_phase", stored.FIRST_BATCH)) else number
    value, *bounds = vars(result.estimate).values()
    return spelled(value) + (f" ({'–'.join(map(spelled, bounds))})" if all(bounds) else "")


def changes(pairs: list[neighbours.Pair]) -> Table:
    rows = []
    for pair in pairs:
        factor = pair.ratio if pair.verdict == "slower" else pair.ratio.inverse()
        metric = ", first batch" if pair.a.benchmark.endswith(stored.FIRST_BATCH) else ""
        change = f"{with_interval(factor, '×')} {pair.verdict}"
        rows.append([change, case_name(pair.a) + metric, figure(pair.a), figure(pair.b)])
    return Table(["change", "case", "before", "after"], rows)


def what_differs(pairs: list[neighbours.Pair], results: list[Result]) -> list[str]:
    """Between the two sides of one step."""
    a, b = pairs[0].a, pairs[0].b
    lines = [f"the commit: {a.commit} → {b.commit}"] * (a.commit != b.commit)
    old, new = (_measured_beside(side, results) for side in (a, b))
    if old and new:
        sides = [side.measurements[0] for side in (old, new)]
        packages = differences(*(listings.from_fingerprint(side.fingerprint) for side in sides))
        # torch links MKL statically, so no package shows it.
        before, after = (
            {pool["library"]: pool["version"] for pool in side.facts.get("thread_pools") or []}
            for side in sides
        )
        lines += [
            f"the loaded {name} {before[name]} → {after[name]}"
            for name in ("mkl", "openblas")
            if before.get(name) and after.get(name) and before[name] != after[name]
        ]
        lines += [f"{each.name} {each.a or 'absent'} → {each.b or 'absent'}" for each in packages]
    hours = max(abs(pair.a.dates[1] - pair.b.dates[1]) for pair in pairs) / 3.6e6
    if hours > SAME_RUN_HOURS:
        lines.insert(0, f"the time of measuring, by up to {hours:,.0f} h")
    return lines


def _measured_beside(result: Result, results: list[Result]) -> Result | None:
    """The same case's rate, which has its parameters and its fingerprint."""
    key = result.stack, result.commit, case_name(result)
    same = (r for r in results if (r.stack, r.commit) == key[:2] and case_name(r) == key[2])
    return next((each for each in same if each.measurements), None)


def _cases(results: list[Result]) -> Table:
    reasons = list(dict.fromkeys(result.skipped for result in results if result.skipped))
    rows = [{"stack": r.stack, **r.labels, **_figures(r, reasons)} for r in results]
    headers = list(dict.fromkeys(key for row in rows for key, value in row.items() if value))
    return Table(
        [*headers, "commit"],
        [
            [*(row.get(header, "") for header in headers), result.commit]
            for row, result in zip(rows, results, strict=True)
        ],
        [f"[{index}] {reason}" for index, reason in enumerate(reasons, start=1)],
    )


def _figures(result: Result, reasons: list[str]) -> dict[str, str]:
    note = f" [{reasons.index(result.skipped) + 1}]" if result.skipped else ""
    figures = {"measured (95% interval)": figure(result) + note}
    if not result.measurements:
        return figures
    summary = summarise({}, result.unit, result.measurements)
    if summary.epochs and result.unit != "bytes":
        figures["data"] = f"{size(summary.bytes_per_second or 0)}/s"
        figures["from storage"] = f"{median(e['storage_share'] for e in summary.epochs[1:]):.0%}"
    if summary.utilisation is not None:
        figures["utilisation"] = percent(summary.utilisation)
    return {
        **figures,
        "first batch": seconds(summary.first_batch or 0),
        "peak PSS": size(summary.peak_pss or 0),
        "findings": ", ".join(finding.code for finding in summary.findings),
        "processes": str(len(result.samples)),
    }
