from collections.abc import Iterable
from statistics import median

import numpy as np

from loaderkit.analysis.findings import utilisation
from loaderkit.analysis.stats import Estimate
from loaderkit.analysis.stored import Result
from loaderkit.report.figures import percent, with_interval
from loaderkit.report.site.panels import Findings, Panel, Report, Series
from loaderkit.report.site.shelf import NOT_MEASURED, Shelf, gigabytes, rate

SOURCE = "https://github.com/cathalobrien/anemoi-dataloader-microbenchmark"
READERS = ("anemoi", "threaded")
RANGE = "The line is the median over fresh processes, and the band their range."
MEMORY_POINTS = 30


def find(shelf: Shelf) -> Findings:
    home = shelf.home("zarr.Workers")
    warm = {r: shelf.get("zarr.Readers", home, reader=r, cache="warm") for r in READERS}
    traced = {r: result for r, result in warm.items() if result and result.measurements}

    def command(benchmark: str) -> str:
        return f"asv run -E {home} -b zarr.{benchmark}"

    def by_ranks(reader: str) -> Series:
        two = {n: shelf.get("zarr.Ranks", grid_chunks=n, reader=reader) for n in (1, 4)}
        return {
            "1 rank": gigabytes(warm[reader]),
            "2 ranks, 1 chunk": gigabytes(two[1]),
            "2 ranks, 4 chunks": gigabytes(two[4]),
        }

    plot = f"loaderkit run zarr reader=anemoi,threaded --env {home} --plot plots"
    panels = [
        Panel(
            "workers",
            "Bandwidth by workers",
            "lines",
            "DataLoader workers",
            "GB/s",
            {"anemoi": {str(n): gigabytes(shelf.get("zarr.Workers", workers=n)) for n in range(3)}},
            command("Workers"),
            marks={"threaded": gigabytes(warm["threaded"])},
        ),
        Panel(
            "rollout",
            "Bandwidth by rollout",
            "lines",
            "rollout",
            "GB/s",
            {
                r: {
                    str(n): gigabytes(shelf.get("zarr.Rollout", rollout=n, reader=r))
                    for n in (1, 4)
                }
                for r in READERS
            },
            command("Rollout"),
        ),
        Panel(
            "ranks",
            "Global bandwidth by ranks",
            "bars",
            "ranks, and chunks in a date",
            "GB/s",
            {reader: by_ranks(reader) for reader in READERS},
            command("Ranks"),
            "Two ranks split each sample. With one chunk a date, both decode all of it.",
        ),
        Panel(
            "waits",
            "The wait for each batch",
            "traces",
            "batch",
            "milliseconds",
            {reader: _waits(result) for reader, result in traced.items()},
            plot,
            f"Two workers deliver in pairs, and each epoch starts with an empty queue. {RANGE}",
            logarithmic=True,
            better="lower is better",
        ),
        Panel(
            "memory",
            "Memory over time",
            "traces",
            "seconds since the start",
            "MB of PSS",
            _memory(traced),
            plot,
            f"Sampled sparsely while timing, so brief peaks are missed. {RANGE}",
            better="lower is better",
        ),
    ]

    answer = []
    if most := rate(warm["anemoi"]):
        answer.append(
            f"Yes, if a step takes under {1000 / most.value:.0f} ms: anemoi under a DataLoader "
            f"with two workers feeds at most {with_interval(most)} o96 samples a second on {home}."
        )
    busy = {r: _busy(shelf.get("zarr.Step", reader=r)) for r in READERS}
    if all(busy.values()):
        answer.append(
            f"A step of 50 ms is busy {busy['anemoi']} of the time behind it, and "
            f"{busy['threaded']} behind a threaded reader."
        )
    large = gigabytes(shelf.get("zarr.Resolution", resolution="o1280", reader="anemoi"))
    reports = [
        Report(
            "At o1280 with 2 ranks of 2 workers: 443 MiB/s in all, 0.058 steps/s at most, and "
            "26.7 s to the first batch.",
            SOURCE,
            f"{with_interval(large, ' GB/s')} here, with one rank." if large else NOT_MEASURED,
        )
    ]
    return Findings(answer, panels, reports)


def _busy(result: Result | None) -> str | None:
    shares = [utilisation(m) or 0 for m in result.measurements] if result else []
    return percent(median(shares)) if shares else None


def _spread(values: Iterable[float]) -> Estimate:
    ordered = sorted(values)
    return Estimate(median(ordered), ordered[0], ordered[-1])


def _waits(result: Result) -> Series:
    batches = zip(*(m.ranks[0].waits for m in result.measurements), strict=False)
    return {
        str(number): _spread(1000 * max(wait, 1e-6) for wait, _ in waits)
        for number, waits in enumerate(batches, start=1)
    }


def _memory(results: dict[str, Result]) -> dict[str, Series]:
    runs = {reader: [m.ranks[0].memory for m in r.measurements] for reader, r in results.items()}
    ends = {r: min(run[0][-1][0] for run in each) for r, each in runs.items() if all(each)}
    moments = np.linspace(0, max(ends.values(), default=0), MEMORY_POINTS + 1)[1:]

    def total(processes: list[list[list[float]]], moment: float) -> float:
        curves = (np.array(points).T for points in processes)
        return float(sum(np.interp(moment, x, y, left=0, right=y[-1]) for x, y in curves)) / 1e6

    series: dict[str, Series] = {}
    for reader, end in ends.items():
        for name, part in (("main process", slice(1)), ("workers", slice(1, None))):
            if any(run[part] for run in runs[reader]):
                series[f"{reader}: {name}"] = {
                    f"{moment:.2f}": _spread(total(run[part], moment) for run in runs[reader])
                    for moment in moments
                    if moment <= end
                }
    return series
