from loaderkit.analysis.stored import Result
from loaderkit.report.figures import number
from loaderkit.report.site.panels import Findings, Panel, Report
from loaderkit.report.site.shelf import NOT_MEASURED, Shelf, is_above, rate, speed_up, times

SOURCE = "https://github.com/rwth-i6/returnn/issues/1780"
GOALS = {"none": "loading", "train": "training"}
POOLS = ("process", "torch", "returnn")
COUNTS = (1, 2)

Cells = dict[tuple[int, int], Result]


def find(shelf: Shelf) -> Findings:
    def cells(consumer: str, pool: str) -> Cells:
        found = {
            (w, t): shelf.get("overcommit.Grid", consumer=consumer, pool=pool, workers=w, threads=t)
            for w in COUNTS
            for t in COUNTS
        }
        return {place: result for place, result in found.items() if result}

    grids = {goal: {pool: cells(c, pool) for pool in POOLS} for c, goal in GOALS.items()}
    plain = {goal: pools["process"] for goal, pools in grids.items()}
    gains = {goal: speed_up(grid.get((2, 1)), grid.get((2, 2))) for goal, grid in plain.items()}
    answer, ours = [], NOT_MEASURED
    if (loading := gains["loading"]) and (training := gains["training"]):
        hurts = "It hurts" if is_above(loading) or is_above(training) else "It does no clear harm"
        answer.append(
            f"{hurts}: two workers with one thread each load {times(loading)} as fast as with two, "
            f"and train {times(training)} as fast."
        )
        best = {goal: "{} × {}".format(*_best(grid)) for goal, grid in plain.items()}
        answer.append(
            f"The best workers × threads here is {best['loading']} for loading and "
            f"{best['training']} for training."
        )
        if crowded := plain["loading"][2, 2].measurements:
            activity = crowded[0].activity
            ours = (
                f"2 workers × 2 threads kept {number(activity.runnable_threads)} threads runnable "
                f"on {activity.cores} cores; one thread each was {times(loading)} as fast."
            )
    theirs = (
        "4 GPUs × 4 workers × 12 threads on 48 cores, at a load of about 190; no speed is given."
    )
    panels = [_heat(goal, pools) for goal, pools in grids.items()]
    return Findings(answer, panels, [Report(theirs, SOURCE, ours)])


def _best(grid: Cells) -> tuple[int, int]:
    return min(grid, key=lambda place: getattr(grid[place].estimate, "value", 0))


def _heat(goal: str, pools: dict[str, Cells]) -> Panel:
    def row(pool: str, workers: int) -> str:
        return f"{pool}, {workers} worker{'s' * (workers > 1)}"

    best = {pool: _best(grid) for pool, grid in pools.items() if grid}
    return Panel(
        goal,
        f"Workers × threads, {goal}",
        "heat",
        "threads in each worker",
        "samples/s",
        {
            row(pool, workers): {str(t): rate(grid.get((workers, t))) for t in COUNTS}
            for pool, grid in pools.items()
            for workers in COUNTS
        },
        "asv run -b overcommit.Grid",
        "Each pool's optimum is outlined and starred.",
        notes={(row(pool, w), str(t)): "optimum" for pool, (w, t) in best.items()},
    )
