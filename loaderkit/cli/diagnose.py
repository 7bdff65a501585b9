"""The commands that lead from "mine is slow" to its cause."""

from dataclasses import asdict
from typing import Annotated, Any

import typer

from loaderkit.analysis import neighbours, sequential, stored
from loaderkit.analysis.differences import differences
from loaderkit.cli.common import (
    ENV_HELP,
    TARGET_HELP,
    AsJson,
    Env,
    Target,
    Timeout,
    console,
    not_nan,
    print_json,
    say,
)
from loaderkit.errors import LoaderkitError, Skipped
from loaderkit.experiments import bisection, paired, targets
from loaderkit.experiments import blame as blaming
from loaderkit.experiments.inventory import inventory
from loaderkit.measure import case, locks
from loaderkit.measure.launcher import Environment
from loaderkit.measure.turns import SideFailed
from loaderkit.report import diagnoses
from loaderkit.stacks import matrix
from loaderkit.stacks.resolve import resolve
from loaderkit.workloads.base import Workload

INTERRUPTED = 130
BUDGET = 120


def _fraction(text: str) -> float:
    try:
        value = float(text[:-1]) / 100 if str(text).endswith("%") else float(text)
    except ValueError:
        value = 0
    if not (0 < value < 1 or (str(text).endswith("%") and 0 < value < 100)):
        raise typer.BadParameter("write a fraction or a percentage, as 0.03 or 3%")
    return value


Side = Annotated[str, typer.Argument(help=ENV_HELP)]
Assignments = Annotated[list[str] | None, typer.Argument(metavar="[NAME=VALUE]...")]
Threshold = Annotated[
    float,
    typer.Option(parser=_fraction, metavar="SHARE", help="The least difference that counts."),
]
Budget = Annotated[
    float, typer.Option(min=0, callback=not_nan, help="Seconds after which a comparison stops.")
]


def compare(
    a: Side,
    b: Side,
    target: Annotated[str | None, typer.Argument(help=TARGET_HELP)] = None,
    assignments: Assignments = None,
    threshold: Threshold = sequential.THRESHOLD,
    budget: Budget = BUDGET,
    timeout: Timeout = case.Timing.timeout,
    seconds: Annotated[
        float | None,
        typer.Option(min=0.01, max=3600, callback=not_nan, help="How long each pair takes turns."),
    ] = None,
    markdown: Annotated[bool, typer.Option("--markdown", help="For a bug report.")] = False,
    as_json: AsJson = False,
) -> None:
    """Is B slower than A? Measured now with a TARGET, and else read from the stored results."""
    cases: list[dict[str, Any]] = []
    interrupted = False
    if target:
        workloads = targets.expand(target, targets.parse(target, assignments or []))
        locks.hold_machine(say)
        rules = paired.Rules(threshold, budget, case.Timing(seconds, timeout), say)
        sides = resolve(a, say), resolve(b, say)
        for workload in workloads:
            about = {"workload": target, "params": workload.params()}
            try:
                cases.append({**about, **_live(workload, sides, rules, len(workloads) > 1)})
            except paired.Interrupted as stop:
                cases.append({**about, **asdict(stop.so_far)})
                interrupted = True
                break
    else:
        pairs = neighbours.two_stacks(stored.load(matrix.results_dir()), a, b, threshold)
        cases = list(map(_stored, pairs))
    report = {"a": a, "b": b, "threshold": threshold, "cases": cases, "interrupted": interrupted}
    if as_json:
        print_json(report)
    else:
        diagnoses.show_comparison(report, markdown, console())
    raise typer.Exit(INTERRUPTED if interrupted else any(c["verdict"] == "slower" for c in cases))


def envdiff(
    a: Annotated[str, typer.Argument(help="An environment, as for --env, or a saved listing.")],
    b: Annotated[str, typer.Argument(help="The same.")],
    as_json: AsJson = False,
) -> None:
    """Show which packages differ, those likely to matter first."""
    found = differences(inventory(a, say), inventory(b, say))
    if as_json:
        print_json({"packages": list(map(asdict, found))})
    else:
        diagnoses.show_differences(found, console())


def bisect(
    package: str,
    first: str,
    last: str,
    target: Target,
    assignments: Assignments = None,
    env: Env = None,
    threshold: Threshold = 0.1,
    budget: Budget = BUDGET / 2,
    timeout: Timeout = 60,
    build: Annotated[
        bool, typer.Option("--build", help="Build the releases that have no wheel.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Find the releases of a package, from FIRST to LAST, that changed the speed."""
    workload = targets.one_case(target, assignments or [])
    locks.hold_machine(say)
    rules = paired.Rules(threshold, budget, case.Timing(timeout=timeout), say)
    found = bisection.walk(package, (first, last), workload, resolve(env, say), rules, build)
    if as_json:
        print_json(asdict(found))
    else:
        diagnoses.show_walk(found, threshold, console())
    raise typer.Exit(INTERRUPTED if found.interrupted else 0)


def blame(
    a: Side,
    b: Side,
    target: Target,
    assignments: Assignments = None,
    threshold: Threshold = sequential.THRESHOLD,
    budget: Budget = BUDGET,
    timeout: Timeout = case.Timing.timeout,
    as_json: AsJson = False,
) -> None:
    """Find which of the packages that differ between A and B makes the difference in speed."""
    workload = targets.one_case(target, assignments or [])
    locks.hold_machine(say)
    rules = paired.Rules(threshold, budget, case.Timing(timeout=timeout), say)
    found = blaming.blame(workload, resolve(a, say), resolve(b, say), rules)
    if as_json:
        print_json({"conclusion": diagnoses.conclusion(found), **asdict(found)})
    else:
        diagnoses.show_blame(found, console())
    raise typer.Exit(INTERRUPTED if found.interrupted else 0)


def _live(
    workload: Workload, sides: tuple[Environment, Environment], rules: paired.Rules, in_grid: bool
) -> dict[str, Any]:
    try:
        return asdict(paired.compare(workload, *sides, rules))
    except LoaderkitError as error:
        cause = error.error if isinstance(error, SideFailed) else error
        if not (in_grid and isinstance(cause, Skipped)):
            raise
        return {**asdict(sequential.judge([], 0)), "skipped": str(error)}


def _stored(pair: neighbours.Pair) -> dict[str, Any]:
    return {
        "workload": pair.a.workload,
        "params": pair.a.params,
        "ratio": pair.ratio.value,
        "low": pair.ratio.low,
        "high": pair.ratio.high,
        "verdict": pair.verdict,
        "benchmark": pair.a.benchmark,
        "labels": pair.a.labels,
        "machine": pair.a.machine,
        "commits": [pair.a.commit, pair.b.commit],
    }
