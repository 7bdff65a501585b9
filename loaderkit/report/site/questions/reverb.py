from loaderkit.report.figures import with_interval
from loaderkit.report.site.panels import Findings, Panel, Report
from loaderkit.report.site.shelf import (
    NOT_MEASURED,
    Shelf,
    against,
    is_clear,
    rate,
    speed_up,
    times,
)

SOURCE = "https://github.com/google-deepmind/acme/issues/303"
ASKED = 70_000
#: The middles of 200–243k and 58–71k.
REPORTED_GAIN = 221.5 / 64.5
SERVERS = {"in-process": "inprocess", "over gRPC": "subprocess"}


def find(shelf: Shelf) -> Findings:
    home = shelf.home("reverb.Headline")
    default = shelf.get("reverb.Headline")
    packed = shelf.get("reverb.Layout", home, layout="packed", parallel_calls=2)
    designs = {
        "over gRPC": shelf.get("reverb.Server", home, server="subprocess"),
        "in-process": shelf.get("reverb.Layout", home, layout="columns", parallel_calls=12),
        "packed, 12 calls": shelf.get("reverb.Layout", home, layout="packed", parallel_calls=12),
        "packed, 2 calls": packed,
        "numpy ceiling": shelf.get("reverb.Ceiling", operation="sample"),
    }
    panels = [
        _by_release(shelf, "grpcio", "grpcio"),
        Panel(
            "designs",
            "From gRPC to the ceiling",
            "bars",
            "case",
            "samples/s",
            {"samples/s": {name: rate(result) for name, result in designs.items()}},
            f"asv run -E {home} -b 'reverb.(Server|Layout|Ceiling)'",
            "Packed keeps a transition in one column, and splits it after batching.",
            logarithmic=True,
        ),
        Panel(
            "grid",
            "Batch size × prefetch",
            "lines",
            "batch size",
            "samples/s",
            {
                f"prefetch={prefetch}": {
                    str(size): rate(shelf.get("reverb.Grid", batch_size=size, prefetch=prefetch))
                    for size in (256, 2048, 16384)
                }
                for prefetch in (0, 1, 4)
            },
            f"asv run -E {home} -b reverb.Grid",
        ),
        _by_release(shelf, "reverb", "Reverb"),
    ]

    answer, usual = [], rate(default)
    if usual:
        near = "is about normal" if 0.5 < usual.value / ASKED < 2 else "is not what we see"
        answer.append(f"70k {near}: the same case gives {with_interval(usual)} here.")
    old, new = (shelf.get("reverb.Headline", stack) for stack in ("grpcio-1.51", "grpcio-1.54"))
    gain = speed_up(new, old)
    if gain and old and new:
        loaded = any(m.facts.get("grpcio_loaded") for m in old.measurements + new.measurements)
        effect = "matters" if is_clear(gain) else "shows no effect"
        never = "" if loaded else ", and its extension is never loaded"
        answer.append(f"grpcio {effect}: 1.54 is {times(gain)} as fast as 1.51{never}.")
    if packing := speed_up(packed, designs["in-process"]):
        answer.append(f"Packing the columns, with two parallel calls, gives {times(packing)}.")
    reports = [
        Report(
            "On 40 CPUs, 58–71k samples/s in a conda environment with grpcio 1.51.1, and 200–243k "
            "in a pip one with 1.54.2.",
            SOURCE,
            against(REPORTED_GAIN, gain),
        ),
        Report(
            "70k samples/s after the upgrade, which equals the slow figure.",
            SOURCE,
            f"{with_interval(usual)} samples/s here." if usual else NOT_MEASURED,
        ),
    ]
    return Findings(answer, panels, reports)


def _by_release(shelf: Shelf, family: str, name: str) -> Panel:
    releases = shelf.releases("reverb.Server", family)
    series = {
        label: {v: rate(shelf.get("reverb.Server", s, server=server)) for v, s in releases.items()}
        for label, server in SERVERS.items()
    }
    command = f"asv run -E {family} -b reverb.Server"
    return Panel(family, f"By {name} release", "lines", name, "samples/s", series, command)
