from statistics import median

from loaderkit.analysis import stats
from loaderkit.analysis.stored import Result
from loaderkit.report.figures import percent
from loaderkit.report.site.panels import Findings, Panel, Report, Series
from loaderkit.report.site.shelf import Shelf, against, gigabytes, is_above, speed_up, times

SOURCE = "https://github.com/NVIDIA/DALI/issues/5418"
RESOLUTIONS = ("sd", "hd", "fhd", "qhd", "uhd")
MODES = ("mmap", "read", "direct")


def find(shelf: Shelf) -> Findings:
    def readers(cache: str) -> dict[str, Result | None]:
        return {
            "np.load": shelf.get("npy.Cache", reader="numpy", cache=cache),
            "DataLoader": shelf.get("npy.Cache", reader="torch", cache=cache),
            **{f"DALI {io}": shelf.get("npy.Dali", io=io, cache=cache) for io in MODES},
            "threaded": shelf.get("npy.Threaded", cache=cache),
        }

    cold, warm = readers("cold"), readers("warm")
    releases = shelf.releases("npy.Dali", "dali")
    sweep = sorted(shelf.all("npy.Gds"), key=lambda result: int(result.labels["gds_chunk_size"]))
    chunks = {int(r.labels["gds_chunk_size"]): r for r in sweep if r.stack == shelf.home("npy.Gds")}
    panels = [
        *(_epochs(shelf, resolution) for resolution in ("fhd", "sd", "uhd")),
        Panel(
            "readers",
            "Cold and warm, by reader",
            "bars",
            "reader",
            "GB/s",
            {
                "cold": {name: gigabytes(result) for name, result in cold.items()},
                "warm": {name: gigabytes(result) for name, result in warm.items()},
            },
            "asv run -b 'npy.(Cache|Dali|Threaded)'",
            "Cold is evicted before every epoch. DALI's direct mode passes the page cache by.",
            notes={
                (cache, name): _from_storage(result, 1)
                for cache, results in (("cold", cold), ("warm", warm))
                for name, result in results.items()
                if result and result.measurements
            },
        ),
        Panel(
            "resolutions",
            "Warm, by resolution",
            "lines",
            "resolution",
            "GB/s",
            {
                reader: {
                    name: gigabytes(shelf.get("npy.Resolution", resolution=name, reader=reader))
                    for name in RESOLUTIONS
                }
                for reader in ("dali", "threaded")
            },
            "asv run -b npy.Resolution",
        ),
        Panel(
            "dali",
            "Warm, by DALI release",
            "lines",
            "DALI",
            "GB/s",
            {
                f"io={io}": {
                    name: gigabytes(shelf.get("npy.Dali", stack, io=io, cache="warm"))
                    for name, stack in releases.items()
                }
                for io in MODES
            },
            "asv run -E dali -E current -b npy.Dali",
        ),
        Panel(
            "gds",
            "The GPU reader, by GDS chunk size",
            "bars",
            "chunk in KiB",
            "GB/s",
            {"GB/s": {str(size // 1024): gigabytes(result) for size, result in chunks.items()}},
            "asv run -b npy.Gds",
        ),
    ]

    answer, second = [], None
    reader, natural = "DALI", shelf.get("npy.Epochs", resolution="fhd", reader="dali")
    if not natural:
        reader, natural = "np.load", shelf.get("npy.Cache", reader="numpy", cache="natural")
    if natural and natural.measurements:
        pairs = zip(_speeds(natural, 0), _speeds(natural, 1), strict=True)
        second = stats.geometric_mean([b / a for (a,), (b,) in pairs], stats.LEVEL)
        verdict = "Epoch 2 comes from RAM" if is_above(second) else "No clear effect here"
        answer.append(
            f"{verdict}: with {reader} it is {times(second)} as fast as epoch 1, with "
            f"{_from_storage(natural, 1)} against {percent(_share(natural, 0))}."
        )
    if cached := speed_up(warm["np.load"], cold["np.load"]):
        answer.append(f"The page cache alone makes np.load {times(cached)} as fast.")
    gds = speed_up(chunks.get(2**24), chunks.get(2**20))
    reports = [
        Report(
            "On 8 × A100 with 2 TB of RAM, DALI's CPU reader took 236 s for epoch 1 at sd and 18 s "
            "for epoch 2; at uhd, which does not fit in RAM, 3,343 s and 3,229 s.",
            SOURCE,
            against(236 / 18, second)
            + " The size depends on the storage, and a virtual disk's host has a cache of its own."
            * bool(second),
        ),
        Report(
            "With GDS, a mean epoch took 658 s in chunks of 1M and 43 s in chunks of 16M.",
            SOURCE,
            against(658 / 43, gds) + " GDS needs an NVIDIA GPU." * (not gds),
        ),
    ]
    return Findings(answer, panels, reports)


def _epochs(shelf: Shelf, resolution: str) -> Panel:
    found = {
        reader: shelf.get("npy.Epochs", resolution=resolution, reader=reader)
        for reader in ("numpy", "dali", "threaded")
    }
    if resolution == "fhd":
        found["numpy"] = found["numpy"] or shelf.get("npy.Cache", reader="numpy", cache="natural")
        found["torch"] = shelf.get("npy.Cache", reader="torch", cache="natural")
    series: dict[str, Series] = {}
    notes, shares = {}, dict[str, list[float]]()
    for reader, result in found.items():
        for epoch in range(1 + len(result.samples[0]) if result and result.measurements else 0):
            assert result
            place = str(epoch + 1)
            series.setdefault(reader, {})[place] = stats.estimate(_speeds(result, epoch))
            notes[reader, place] = _from_storage(result, epoch)
            shares.setdefault(place, []).append(_share(result, epoch))
    return Panel(
        f"epochs-{resolution}",
        f"Epoch by epoch, {resolution} images",
        "lines",
        "epoch, and share read from storage",
        "GB/s",
        series,
        f"asv run -E {shelf.home('npy.Epochs')} -b npy.Epochs",
        "The files are evicted once, before epoch 1."
        + f" torch is from npy.Cache on {shelf.home('npy.Cache')}." * ("torch" in series),
        notes=notes,
        subtitles={place: percent(median(values)) for place, values in shares.items()},
    )


def _speeds(result: Result, epoch: int) -> list[list[float]]:
    blocks = ([m.opening, *m.blocks][epoch] for m in result.measurements)
    return [[block.nbytes / block.seconds / 1e9] for block in blocks]


def _share(result: Result, epoch: int) -> float:
    shares = ([m.opening, *m.blocks][epoch].storage_share or 0 for m in result.measurements)
    return round(median(shares), 2)


def _from_storage(result: Result, epoch: int) -> str:
    return f"{percent(_share(result, epoch))} from storage"
