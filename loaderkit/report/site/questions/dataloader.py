from loaderkit.analysis import stats, stored
from loaderkit.analysis.stats import Estimate
from loaderkit.report.figures import with_interval
from loaderkit.report.site.panels import Findings, Panel, Report, Series
from loaderkit.report.site.shelf import Shelf, is_above, is_clear, rate, speed_up, times

SOURCES = [
    "https://github.com/pytorch/pytorch/issues/123439",
    "https://github.com/pytorch/pytorch/issues/103117",
    "https://github.com/pytorch/pytorch/pull/137423",
]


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

    answer = []
    if len(releases) > 1:
        (oldest, first), *_, (latest, last) = releases.items()
        plain, with_workers = (
            speed_up(
                *(
                    shelf.get("dataloader.Steady", s, workers=n, batch_size=64)
                    for s in (last, first)
                )
            )
            for n in (0, 2)
        )
        if plain and with_workers:
            slower = is_above(plain.inverse()) or is_above(with_workers.inverse())
            verdict = "Yes" if slower else "Not clearly, once it runs"
            answer.append(
                f"{verdict}: torch {latest} is {times(plain)} as "
                f"fast as {oldest} without workers, and {times(with_workers)} with two."
            )
        old, new = (shelf.get("dataloader.Spawn", s, stored.FIRST_BATCH) for s in (first, last))
        start: Estimate | None = stats.ratio(new.samples, old.samples) if old and new else None
        if start and is_clear(start) and new and new.estimate:
            wait = with_interval(new.estimate, " s")
            answer.append(f"Spawned workers take {times(start)} as long to start: {wait}.")
    ours = "We hold no figures from this thread to compare with."
    reports = [Report("The question was raised there.", source, ours) for source in SOURCES]
    return Findings(answer, panels, reports)
