from loaderkit.analysis import stored
from loaderkit.analysis.stats import Estimate
from loaderkit.analysis.stored import Result
from loaderkit.report.site.panels import Findings, Panel, Report, Series
from loaderkit.report.site.shelf import Shelf, against, is_above, is_clear, rate, speed_up, times

ISSUES = "https://github.com/pytorch/pytorch/issues"


def find(shelf: Shelf) -> Findings:
    releases = shelf.releases("dataloader.Steady", "torch")

    def rates(benchmark: str, **labels: object) -> Series:
        get = shelf.get
        return {v: rate(get(benchmark, s, stored.RATE, **labels)) for v, s in releases.items()}

    def first_batches(benchmark: str, **labels: object) -> Series:
        found = {
            v: shelf.get(benchmark, s, stored.FIRST_BATCH, **labels) for v, s in releases.items()
        }
        return {name: result.estimate if result else None for name, result in found.items()}

    def steady(size: int) -> Panel:
        return Panel(
            f"batch-{size}",
            f"Overhead by torch release, in batches of {size}",
            "lines",
            "torch",
            "samples/s",
            {
                f"workers={workers}": rates("dataloader.Steady", workers=workers, batch_size=size)
                for workers in (0, 2)
            },
            "asv run -E torch -b dataloader.Steady",
            "The samples cost almost nothing, so this is the DataLoader's own limit.",
            logarithmic=size == 1,
        )

    panels = [
        steady(64),
        steady(1),
        Panel(
            "epochs",
            "Short epochs, where starting the workers dominates",
            "lines",
            "torch",
            "samples/s",
            {
                "new workers each epoch": rates("dataloader.Epochs", persistent=False),
                "persistent workers": rates("dataloader.Epochs", persistent=True),
            },
            "asv run -E torch -b dataloader.Epochs",
            "Two workers, and 1,024 samples an epoch.",
        ),
        Panel(
            "start",
            "Start-up: the wait for the first batch",
            "lines",
            "torch",
            "seconds",
            {
                "fork": first_batches("dataloader.Epochs", persistent=False),
                "spawn": first_batches("dataloader.Spawn"),
            },
            "asv run -E torch -b 'dataloader.(Epochs|Spawn)'",
            "Two workers. A spawned one imports torch again.",
            logarithmic=True,
            better="lower is better",
        ),
    ]

    reports = [
        Report(
            "Spawning eight workers took 37.5% longer in torch 2.0 than in 1.13.",
            f"{ISSUES}/103117",
            against(1.375, _start_up(shelf, "torch-1.13", "torch-2.0")),
        ),
        Report(
            "In torch 2.2.2, an epoch of tiny samples took 0.16 s with no workers and 0.55 s with "
            "two.",
            f"{ISSUES}/123439",
            against(0.55 / 0.16, speed_up(_steady(shelf, "", 0, 64), _steady(shelf, "", 2, 64))),
        ),
    ]
    return Findings(_answer(shelf, releases) if len(releases) > 1 else [], panels, reports)


def _answer(shelf: Shelf, releases: dict[str, str]) -> list[str]:
    (oldest, first), *_, (latest, last) = releases.items()
    single, batched = (
        speed_up(_steady(shelf, last, 0, size), _steady(shelf, first, 0, size)) for size in (1, 64)
    )
    if not single or not batched:
        return []
    verdict = "Yes, for each batch" if is_above(single.inverse()) else "Not clearly"
    answer = [
        f"{verdict}: torch {latest} is {times(single)} as fast as {oldest} in batches of 1, and "
        f"{times(batched)} in batches of 64."
    ]
    if (start := _start_up(shelf, first, last)) and is_clear(start):
        answer.append(f"Spawned workers take {times(start)} as long to start.")
    short = {v: shelf.get("dataloader.Epochs", s, persistent=False) for v, s in releases.items()}
    gains = {name: gain for name, r in short.items() if (gain := speed_up(short[latest], r))}
    worst = max(gains, key=lambda name: gains[name].value, default=None)
    if worst and is_above(gains[worst], 2):
        answer.append(
            f"On {worst}, short epochs take {times(gains[worst])} as long as on {latest}."
        )
    return answer


def _steady(shelf: Shelf, stack: str, workers: int, size: int) -> Result | None:
    return shelf.get("dataloader.Steady", stack, workers=workers, batch_size=size)


def _start_up(shelf: Shelf, before: str, after: str) -> Estimate | None:
    """Spawned workers' time to the first batch, after ÷ before."""
    return speed_up(
        *(shelf.get("dataloader.Spawn", s, stored.FIRST_BATCH) for s in (before, after))
    )
