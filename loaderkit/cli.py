"""The `loaderkit` command: parses, calls, prints."""

import json
import math
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console

from loaderkit.analysis.differences import differences
from loaderkit.errors import LoaderkitError
from loaderkit.experiments import grid
from loaderkit.experiments.inventory import inventory
from loaderkit.measure import case, locks, mpi
from loaderkit.report import catalogue, terminal
from loaderkit.stacks import matrix, resolve

PLOTTED_BATCHES = 5000

app = typer.Typer(
    help="How fast ML data loading and RL training loops should be, and why yours is slower.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
)
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON instead of tables.")]


@app.command("list")
def list_(as_json: AsJson = False) -> None:
    """Show the workloads, their parameters, and the stacks."""
    listing = catalogue.describe(matrix.load_stacks(matrix.find_config()))
    if as_json:
        print(json.dumps(listing, indent=2))
    else:
        catalogue.show(listing, _console())


@app.command()
def run(
    target: Annotated[str, typer.Argument(help="A workload's name.")],
    assignments: Annotated[
        list[str] | None, typer.Argument(metavar="[NAME=V1,V2]...", help="Commas make a grid.")
    ] = None,
    env: Annotated[
        str | None, typer.Option(help="A stack, an interpreter, or a virtualenv or conda prefix.")
    ] = None,
    step_time: Annotated[
        float, typer.Option(min=0, max=3600, help="Seconds of simulated training on each batch.")
    ] = 0,
    ranks: Annotated[int, typer.Option(min=1, max=256, help="MPI ranks to start here.")] = 1,
    plot: Annotated[
        Path | None, typer.Option(file_okay=False, help="Draw waits and memory into this folder.")
    ] = None,
    processes: Annotated[int, typer.Option(min=1, max=100, help="Fresh processes a case.")] = 3,
    seconds: Annotated[
        float | None, typer.Option(min=0.01, max=3600, help="How long each times a stream.")
    ] = None,
    timeout: Annotated[
        float, typer.Option(min=0.1, max=10**6, help="Seconds for a set-up, a window or an epoch.")
    ] = 600,
    ceilings: Annotated[bool, typer.Option(help="Also measure the machine's ceilings.")] = True,
    as_json: AsJson = False,
) -> None:
    """Time a workload, or a grid of its cases."""
    if math.isnan(step_time + timeout + (seconds or 0)):
        raise LoaderkitError("--step-time, --seconds and --timeout take numbers, not nan")
    cases = grid.expand(target, assignments or [])
    team = mpi.join()
    leads = team.share.rank == 0
    if team.share.ranks > 1 and ranks not in (1, team.share.ranks):
        raise LoaderkitError(f"--ranks {ranks} was given inside a job of {team.share.ranks} ranks")
    try:
        with team.together():
            if leads:
                locks.hold_machine(_say)
                resolve.resolve(env, _say)  # one rank builds the stack for all
                if plot:
                    plot.mkdir(parents=True, exist_ok=True)
        with team.together():
            plan = grid.Plan(
                resolve.resolve(env, _say),
                case.Timing(seconds, timeout, step_time, traced=PLOTTED_BATCHES if plot else 0),
                processes,
                team,
                ranks=1 if team.share.ranks > 1 else ranks,
                progress=_say if leads else lambda _: None,
            )
        plan.progress("Preparing")
        cells = grid.prepare(cases, plan)
        outcome = grid.run(cells, plan, ceilings)
        if leads and as_json:
            print(json.dumps({"workload": target, **asdict(outcome)}, indent=2))
        elif leads:
            terminal.show(outcome, _console())
        if plot:
            _plot(cells, plan, plot)
    except LoaderkitError:
        if leads:
            raise
        return  # rank 0 has the same error; an early failure here would have mpirun cut it off
    if leads and any(summary.failed for summary in outcome.cases):
        raise typer.Exit(2)


@app.command()
def envdiff(
    a: Annotated[str, typer.Argument(help="An environment, as for --env, or a saved listing.")],
    b: Annotated[str, typer.Argument(help="The same.")],
    as_json: AsJson = False,
) -> None:
    """Show which packages differ, those likely to matter first."""
    found = differences(inventory(a, _say), inventory(b, _say))
    if as_json:
        print(json.dumps({"packages": list(map(asdict, found))}, indent=2))
    else:
        terminal.show_differences(found, _console())


def main() -> None:
    try:
        app()
    except (LoaderkitError, OSError) as error:
        _say(f"error: {error}")
        sys.exit(2)


def _plot(cells: list[grid.Cell], plan: grid.Plan, folder: Path) -> None:
    from loaderkit.report import charts  # matplotlib is slow to import

    for number, cell in enumerate(cells, start=1):
        if not cell.error:
            watched = grid.watch_closely(cell, plan)
            if plan.team.share.rank == 0:
                stem = folder / f"{cell.workload.name}-{number}"
                charts.waits(cell.measurements[0], Path(f"{stem}-waits.png"))
                charts.memory(watched, Path(f"{stem}-memory.png"))
                _say(f"Drew {stem}-waits.png and {stem}-memory.png")


def _console() -> Console:
    # Users' text is never markup, and a pipe has no width to wrap a table to.
    return Console(
        markup=False, highlight=False, emoji=False, width=None if sys.stdout.isatty() else 140
    )


def _say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)
