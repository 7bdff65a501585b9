"""matplotlib charts. The same figures give the same bytes."""

import math
from pathlib import Path

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator

from loaderkit.analysis.stats import Estimate
from loaderkit.measure.record import Measurement

#: Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00"]
MOST_IN_A_LEGEND = 12

matplotlib.rcParams.update(
    {
        "svg.hashsalt": "loaderkit",
        "svg.fonttype": "none",
        "text.parse_math": False,  # names from result files stay text
        "axes.spines.top": False,
        "axes.spines.right": False,
    }
)


def rates(bars: dict[str, Estimate], unit: str, path: Path) -> None:
    figure, axes = _figure(5.5, 0.75 + 0.28 * len(bars))
    values = [bar.value for bar in bars.values()]
    below = [bar.value - (bar.low or math.nan) for bar in bars.values()]
    above = [(bar.high or math.nan) - bar.value for bar in bars.values()]
    axes.barh(list(bars), values, xerr=[below, above], color=COLOURS[4], capsize=2, height=0.7)
    axes.set_ylim(len(bars) - 0.5, -0.5)
    # One wide interval must not flatten every bar; it runs off the edge instead.
    axes.set_xlim(0, min(axes.get_xlim()[1], 2 * max(values)))
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.set_xlabel(f"{unit}/s; higher is better")
    figure.savefig(path, metadata={"Date": None, "Creator": None})


def waits(measurement: Measurement, path: Path) -> None:
    figure, axes = _figure(8, 4)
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
    figure, axes = _figure(8, 4)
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


def _figure(width: float, height: float) -> tuple[Figure, Axes]:
    figure = Figure((width, height), layout="constrained")
    return figure, figure.subplots()


def _finish(figure: Figure, axes: Axes, title: str, across: str, path: Path) -> None:
    axes.set(title=title, xlabel=across)
    axes.set_ylim(bottom=0)
    if len(axes.get_legend_handles_labels()[1]) <= MOST_IN_A_LEGEND:
        figure.legend(loc="outside right upper", frameon=False)
    figure.savefig(path, dpi=120)
