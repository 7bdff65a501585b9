"""The pictures of `loaderkit run --plot`."""

from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator

from loaderkit.measure.record import Measurement

#: Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00"]
MOST_IN_A_LEGEND = 12


def waits(measurement: Measurement, path: Path) -> None:
    figure, axes = _figure()
    for number, rank in enumerate(measurement.ranks):
        own, barrier = zip(*rank.waits, strict=True)
        batches, colour = range(1, len(own) + 1), COLOURS[number % len(COLOURS)]
        axes.plot(batches, own, ".-", color=colour, linewidth=0.7, label=f"rank {number}: loader")
        if len(measurement.ranks) > 1:
            axes.plot(batches, barrier, "x", color=colour, label=f"rank {number}: barrier")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.yaxis.set_major_formatter(EngFormatter("s"))
    _finish(figure, axes, "Wait for each batch", "batch", path)


def memory(measurement: Measurement, path: Path) -> None:
    figure, axes = _figure()
    for number, rank in enumerate(measurement.ranks):
        for process, points in enumerate(rank.memory):
            name = f"rank {number}: " + ("workers" if process else "main process")
            axes.plot(
                *zip(*points, strict=True),
                "--" if process else "-",
                color=COLOURS[number % len(COLOURS)],
                label=name if process < 2 else None,
            )
    axes.yaxis.set_major_formatter(EngFormatter("B"))
    _finish(figure, axes, "PSS of each process", "seconds since the start", path)


def _figure() -> tuple[Figure, Axes]:
    figure = Figure((8, 4), layout="constrained")
    return figure, figure.subplots()


def _finish(figure: Figure, axes: Axes, title: str, across: str, path: Path) -> None:
    axes.set(title=title, xlabel=across)
    axes.set_ylim(bottom=0)
    axes.spines[["top", "right"]].set_visible(False)
    if len(axes.get_legend_handles_labels()[1]) <= MOST_IN_A_LEGEND:
        figure.legend(loc="outside right upper", frameon=False)
    figure.savefig(path, dpi=120)
