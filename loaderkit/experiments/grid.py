"""Measures a grid of cases in turns, so that the machine's drift falls on all of them alike."""

import os
import sys
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

from loaderkit.analysis import reference, stats, stored
from loaderkit.analysis.contests import Fastest, fastest
from loaderkit.analysis.summary import Summary, summarise
from loaderkit.errors import LoaderkitError, Missing, Skipped
from loaderkit.measure import case, mpi
from loaderkit.measure.launcher import Environment
from loaderkit.measure.record import Measurement
from loaderkit.measure.team import Team
from loaderkit.stacks import matrix
from loaderkit.workloads import WORKLOADS
from loaderkit.workloads.base import Files, Workload
from loaderkit.workloads.ceiling import Ceiling


@dataclass(frozen=True)
class Plan:
    environment: Environment
    timing: case.Timing
    processes: int
    #: The job that mpirun or srun started us in, or else how many ranks to start here.
    team: Team
    ranks: int
    progress: Callable[[str], None]


@dataclass
class Cell:
    workload: Workload
    files: Files | None = None
    measurements: list[Measurement] = field(default_factory=list)
    error: LoaderkitError | None = None


@dataclass(frozen=True)
class Outcome:
    cases: list[Summary]
    #: By resource, in bytes or FLOP a second.
    ceilings: dict[str, stats.Estimate]
    fingerprint: dict[str, Any] | None
    fastest: list[Fastest]


def prepare(cases: list[Workload], plan: Plan) -> list[Cell]:
    """Check or generate every case's data first, so that bad input stops the run at once."""
    share = plan.team.share
    if plan.ranks > 1:
        share = replace(share, ranks=plan.ranks, neighbours=plan.ranks)
    cells = [Cell(workload) for workload in cases]
    for cell in cells:
        try:
            with plan.team.together():
                cell.files = case.prepare(cell.workload, share)
        except Skipped as reason:
            cell.error = reason
    return cells


def run(cells: list[Cell], plan: Plan, with_ceilings: bool) -> Outcome:
    alone = replace(
        plan,
        environment=Environment(sys.executable),
        timing=case.Timing(timeout=plan.timing.timeout),
        team=Team(),
        ranks=1,
    )
    ceilings: dict[str, Cell] = {}
    for turn in range(plan.processes):
        for cell in cells[:: -1 if turn % 2 else 1]:
            plan.progress(f"Round {turn + 1} of {plan.processes}, case {cells.index(cell) + 1}")
            _measure(cell, plan)
        if with_ceilings and plan.team.share.rank == 0 and not all(c.error for c in cells):
            plan.progress(f"Round {turn + 1} of {plan.processes}, ceilings")
            ceilings = ceilings or _ceiling_cells(cells, alone)
            for cell in ceilings.values():
                _measure(cell, alone)
        plan.team.finish()

    limits = {}
    for name, cell in ceilings.items():
        if cell.error:
            plan.progress(f"No {name} ceiling: {cell.error}")
        else:
            limits[name] = stats.estimate([m.samples("time") for m in cell.measurements]).inverse()
    baseline = next((cell for cell in cells if not cell.error), None)
    built_in = cells[0].workload.name in WORKLOADS
    summaries = [_summary(cell, baseline, limits) for cell in cells]
    if built_in and baseline and plan.team.share.rank == 0:
        # A simulated step sets the pace itself, so no stored case compares.
        results = [] if plan.timing.step_time else stored.newest(stored.load(matrix.results_dir()))
        summaries = [
            replace(summary, reference=reference.nearest(cell.workload, cell.measurements, results))
            if summary.rate
            else summary
            for cell, summary in zip(cells, summaries, strict=True)
        ]
    return Outcome(
        cases=summaries,
        fastest=fastest(summaries, built_in),
        ceilings=limits,
        fingerprint=baseline.measurements[0].fingerprint if baseline else None,
    )


def watch_closely(cell: Cell, plan: Plan) -> Measurement:
    """One more process, for its memory alone: reading it that often spoils the timing."""
    return _one(cell, replace(plan, timing=replace(plan.timing, watch="closely")))


def _measure(cell: Cell, plan: Plan) -> None:
    if not cell.error:
        try:
            cell.measurements.append(_one(cell, plan))
        except Missing as error:
            cell.error = Missing(f"{error}; choose an environment or a stack with --env")
        except LoaderkitError as error:
            cell.error = error


def _one(cell: Cell, plan: Plan) -> Measurement:
    if plan.ranks > 1:
        return mpi.measure_locally(cell.workload, plan.environment, plan.timing, plan.ranks)
    return case.measure(cell.workload, cell.files, plan.environment, plan.timing, plan.team)


def _ceiling_cells(cells: list[Cell], plan: Plan) -> dict[str, Cell]:
    """Storage is read where the case's own files are."""
    paths = next((cell.files.paths for cell in cells if cell.files and not cell.error), None)
    data = os.path.commonpath([path.parent for path in paths]) if paths else "generated"
    ceilings = {}
    for resource in ("copy", "storage", "matmul"):
        ceilings[resource] = cell = Cell(Ceiling(resource, data, epochs=3))
        try:
            cell.files = case.prepare(cell.workload, plan.team.share)
        except LoaderkitError as error:
            cell.error = error
    return ceilings


def _summary(cell: Cell, baseline: Cell | None, ceilings: dict[str, stats.Estimate]) -> Summary:
    params, unit = cell.workload.params(), cell.workload.unit
    if isinstance(cell.error, Skipped):
        return Summary(params, unit, skipped=str(cell.error))
    if cell.error:
        return Summary(params, unit, failed=str(cell.error))
    other = baseline.measurements if baseline and baseline is not cell else []
    other = other if baseline and baseline.workload.unit == unit else []
    summary = summarise(params, unit, cell.measurements, other, ceilings)
    return replace(summary, setting=cell.workload.setting())
