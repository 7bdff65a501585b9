"""`loaderkit run`, alone or as one of a job's ranks."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from loaderkit.cli.common import AsJson, Env, Target, Timeout, console, not_nan, print_json, say
from loaderkit.errors import LoaderkitError
from loaderkit.experiments import grid, targets
from loaderkit.measure import case, locks, mpi
from loaderkit.report import terminal
from loaderkit.stacks import resolve

PLOTTED_BATCHES = 5000


def run(
    target: Target,
    assignments: Annotated[
        list[str] | None, typer.Argument(metavar="[NAME=V1,V2]...", help="Commas make a grid.")
    ] = None,
    env: Env = None,
    step_time: Annotated[
        float,
        typer.Option(
            min=0, max=3600, callback=not_nan, help="Seconds of simulated training on each batch."
        ),
    ] = 0,
    ranks: Annotated[int, typer.Option(min=1, max=256, help="MPI ranks to start here.")] = 1,
    plot: Annotated[
        Path | None, typer.Option(file_okay=False, help="Draw waits and memory into this folder.")
    ] = None,
    processes: Annotated[int, typer.Option(min=1, max=100, help="Fresh processes a case.")] = 3,
    seconds: Annotated[
        float | None,
        typer.Option(min=0.01, max=3600, callback=not_nan, help="How long each times a stream."),
    ] = None,
    timeout: Timeout = case.Timing.timeout,
    files: Annotated[
        Path | None,
        typer.Option(help="What your function reads in an epoch, to time it by epochs."),
    ] = None,
    cache: Annotated[
        str | None, typer.Option(help="With --files: natural (evicted once), cold or warm.")
    ] = None,
    ceilings: Annotated[bool, typer.Option(help="Also measure the machine's ceilings.")] = True,
    as_json: AsJson = False,
) -> None:
    """Time a workload or a loader of your own, over a grid of settings."""
    cases = targets.expand(target, targets.parse(target, assignments or []), files, cache)
    team = mpi.join()
    leads = team.share.rank == 0
    if team.share.ranks > 1 and ranks not in (1, team.share.ranks):
        raise LoaderkitError(f"--ranks {ranks} was given inside a job of {team.share.ranks} ranks")
    try:
        with team.together():
            if leads:
                locks.hold_machine(say)
                resolve.resolve(env, say)  # one rank builds the stack for all
                if plot:
                    plot.mkdir(parents=True, exist_ok=True)
        with team.together():
            plan = grid.Plan(
                resolve.resolve(env, say),
                case.Timing(seconds, timeout, step_time, traced=PLOTTED_BATCHES if plot else 0),
                processes,
                team,
                ranks=1 if team.share.ranks > 1 else ranks,
                progress=say if leads else lambda _: None,
            )
        plan.progress("Preparing")
        cells = grid.prepare(cases, plan)
        outcome = grid.run(cells, plan, ceilings)
        if leads and as_json:
            print_json({"workload": target, **asdict(outcome)})
        elif leads:
            terminal.show(outcome, console())
        if plot:
            _plot(cells, plan, plot)
    except LoaderkitError:
        if leads:
            raise
        return  # rank 0 has the same error; an early failure here would have mpirun cut it off
    if leads and any(summary.failed for summary in outcome.cases):
        raise typer.Exit(2)


def _plot(cells: list[grid.Cell], plan: grid.Plan, folder: Path) -> None:
    from loaderkit.report import charts  # matplotlib is slow to import

    for number, cell in enumerate(cells, start=1):
        if not cell.error:
            watched = grid.watch_closely(cell, plan)
            if plan.team.share.rank == 0:
                stem = folder / f"{cell.workload.name}-{number}"
                charts.waits(cell.measurements[0], Path(f"{stem}-waits.png"))
                charts.memory(watched, Path(f"{stem}-memory.png"))
                say(f"Drew {stem}-waits.png and {stem}-memory.png")
