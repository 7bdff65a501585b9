"""What compare, envdiff, bisect and blame print."""

import re
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from rich.console import Console

from loaderkit.analysis.differences import Difference
from loaderkit.experiments.bisection import Walk
from loaderkit.experiments.blame import Blame
from loaderkit.report.figures import assignments, number
from loaderkit.report.terminal import table
from loaderkit.workloads import WORKLOADS

RATIO = "B's time ÷ A's"
STOPPED = "Interrupted: these are the measurements so far."


def show_comparison(report: Mapping[str, Any], markdown: bool, console: Console) -> None:
    cases = report["cases"]
    is_stored = "machine" in cases[0]
    extra = "machine" if is_stored else "pairs"
    headers = ["case", RATIO, "verdict", extra]
    rows = [[_name(c), _ratio(c), c.get("skipped") or c["verdict"], str(c[extra])] for c in cases]
    method = (
        "From stored results; the intervals hold for all rows at once, at 95%."
        if is_stored
        else "Fresh pairs of processes took turns; the intervals allow for stopping early."
    )
    lines = [
        f"A is {report['a']} and B is {report['b']}. A difference under "
        f"{100 * report['threshold']:g}% does not count.",
        method,
    ]
    if not is_stored and any(case["verdict"] == "inconclusive" for case in cases):
        lines.append(STOPPED if report["interrupted"] else "A larger --budget may settle it.")
    if markdown:
        cells = [headers, ["---"] * len(headers), *(map(_escaped, row) for row in rows)]
        print(*(f"| {' | '.join(row)} |" for row in cells), "", *map(_escaped, lines), sep="\n")
    else:
        console.print(table(headers, rows), "\n".join(["", *lines]), sep="")


def show_differences(found: list[Difference], console: Console) -> None:
    def side(version: str | None, origin: str | None) -> str:
        return (version or "–") + (f" ({origin})" if origin else "")

    rows = [
        [d.name, side(d.a, d.a_origin), side(d.b, d.b_origin), d.change, d.note or ""]
        for d in found
    ]
    console.print(table(["package", "A", "B", "change", ""], rows) if rows else "No differences")


def show_walk(walk: Walk, threshold: float, console: Console) -> None:
    rows = [[c["before"], c["after"], _ratio(c), c["verdict"]] for c in walk.comparisons]
    if rows:
        console.print(table(["before", "after", "time after ÷ before", "verdict"], rows), "")
    lines = [f"Passed over {each['version']}, which {each['reason']}" for each in walk.skipped]
    lines += [f"{version} also needed {', '.join(added)}" for version, added in walk.added.items()]
    lines += [
        f"{walk.package} {step['after']} is {_factor(step['ratio'])} than {step['before']}."
        for step in walk.steps
    ]
    lines.append(f"No {'other ' * bool(walk.steps)}step of {100 * threshold:g}% or more was found.")
    if any(each["verdict"] == "inconclusive" for each in walk.comparisons):
        lines.append("An inconclusive row may hide a step: a larger --budget may settle it.")
    console.print("\n".join(lines + [STOPPED] * walk.interrupted), soft_wrap=True)


def show_blame(found: Blame, console: Console) -> None:
    swaps = [("all of B", asdict(found.gap))] if found.gap else []
    swaps += [(_some(trial["packages"]), trial) for trial in found.trials]
    rows = [[name, _ratio(each), each.get("verdict", "does not run")] for name, each in swaps]
    if rows:
        console.print(table(["taken from B", "time ÷ A's", "verdict"], rows), "")
    if found.never_loaded:
        console.print(f"Differ, but never loaded: {', '.join(found.never_loaded)}", soft_wrap=True)
    console.print(conclusion(found), soft_wrap=True)


def conclusion(found: Blame) -> str:
    lines = []
    for cause in found.causes:
        moves = [(name, *found.differing[name]) for name in cause["packages"]]
        names = " with ".join(f"{name} {a or 'absent'} → {b or 'absent'}" for name, a, b in moves)
        lines.append(f"Cause: {names} makes it {_factor(cause['ratio'])}.")
    if found.interrupted or not found.gap:
        return "\n".join([*lines, STOPPED])
    if found.gap.verdict == "same":
        return "There is no gap between A and B, so no package is to blame."
    if found.gap.verdict == "inconclusive":
        return "No gap was confirmed, so no package is blamed. A larger --budget may find one."
    if found.unexplained:
        rest = "the rest of the gap" if found.causes else "the gap"
        unsettled = any(trial.get("verdict") == "inconclusive" for trial in found.trials)
        verb = "was shown to explain" if unsettled else "explains"
        lines.append(f"No package {verb} {rest} ({_factor(found.unexplained)}).")
        lines += ["  Some swaps were inconclusive: a larger --budget may settle them."] * unsettled
        lines += [f"  Also differs: {other}" for other in found.other_differences] or [
            "  Look at how the interpreters were built, and at editable or hand-edited packages."
        ]
        if any("failed" in trial for trial in found.trials):
            lines.append("  Some swaps did not run: try again with A and B exchanged.")
    return "\n".join(lines)


def _name(case: Mapping[str, Any]) -> str:
    if "benchmark" in case:
        return f"{case['benchmark'].rpartition('.')[0]} {assignments(case['labels'])}".strip()
    kind = WORKLOADS.get(case["workload"])
    given = {k: v for k, v in case["params"].items() if not kind or v != getattr(kind, k)}
    return f"{case['workload']} {assignments(given)}".strip()


def _ratio(measured: Mapping[str, Any]) -> str:
    def spelled(value: float) -> str:
        return (
            f"{value:.3f}" if 0.1 <= value < 10 else f"{value:.3g}" if value < 1 else number(value)
        )

    ratio, low, high = map(measured.get, ("ratio", "low", "high"))
    bounded = low and high and high < 1e6 * low
    return (spelled(ratio) if ratio else "") + (
        f" ({spelled(low or 0)}–{spelled(high or 0)})" if bounded else ""
    )


def _factor(ratio: float) -> str:
    factor = max(ratio, 1 / ratio)
    digits = f"{float(f'{factor:.3g}'):,.0f}" if factor >= 100 else number(factor)
    return f"{digits}× {'slower' if ratio > 1 else 'faster'}"


def _some(names: list[str]) -> str:
    return ", ".join(names[:4]) + (f" and {len(names) - 4} more" if len(names) > 4 else "")


def _escaped(text: str) -> str:
    # An underscore within a word is plain text already.
    return re.sub(r"([\\`*|<>\[\]&~$@#]|(?<![^\W_])_|_(?![^\W_]))", r"\\\1", " ".join(text.split()))
