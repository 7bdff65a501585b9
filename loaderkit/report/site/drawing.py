"""A panel as matplotlib SVG that follows the reader's light or dark mode."""

import io
import math
import re
from collections.abc import Iterable

import matplotlib
import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from loaderkit.analysis.stats import Estimate
from loaderkit.report.charts import COLOURS
from loaderkit.report.figures import interval, number
from loaderkit.report.site.panels import Panel

#: Narrow enough to be read on a phone.
WIDTH, HEIGHT = 4.7, 3.3
MARKERS, DASHES = "osD^v", ["--", ":"]
#: Drawn in the light colour, which the style sheet then replaces.
THEME = {"ink": ("#1f2328", "#e6edf3"), "paper": ("#fffffe", "#161b22")}
INK, PAPER = THEME["ink"][0], THEME["paper"][0]
STYLE = {
    "svg.hashsalt": "loaderkit",
    "svg.fonttype": "none",
    "text.parse_math": False,  # names from result files stay text
    "font.size": 9.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.alpha": 0.12,
    "legend.frameon": False,
    **dict.fromkeys(["figure.facecolor", "axes.facecolor"], PAPER),
    **dict.fromkeys(["text.color", "axes.edgecolor", "axes.labelcolor", "grid.color"], INK),
    **dict.fromkeys(["xtick.color", "ytick.color"], INK),
}
#: Another release may place things a little differently.
SIGNATURE = f"Matplotlib {matplotlib.__version__}"


def svg(panel: Panel) -> str:
    with matplotlib.style.context(["default", STYLE]):
        rows = len(panel.places()) * (1 + len(panel.measured()))
        height = 1.3 + 0.14 * rows if panel.kind == "bars" else HEIGHT
        figure = Figure((WIDTH, height), layout="constrained")
        axes = figure.subplots()
        {"lines": _lines, "bars": _bars, "traces": _traces, "heat": _heat}[panel.kind](panel, axes)
        if len(labels := axes.get_legend_handles_labels()[1]) > 1:
            columns = len(labels) if len("".join(labels)) < 36 else 2
            figure.legend(loc="outside upper center", ncols=columns, columnspacing=1.2)
        output = io.StringIO()
        figure.savefig(output, format="svg", metadata={"Date": None, "Creator": SIGNATURE})
    return _themed(output.getvalue())


def _lines(panel: Panel, axes: Axes) -> None:
    places, series = panel.places(), panel.measured()
    for index, (name, points) in enumerate(series.items()):
        shift = (index - (len(series) - 1) / 2) * min(0.14, 0.02 * len(places))
        axes.errorbar(
            [places.index(place) + shift for place in points],
            _values(points.values()),
            yerr=_errors(points.values()),
            label=name,
            color=COLOURS[index % len(COLOURS)],
            marker=MARKERS[index % len(MARKERS)],
            markersize=4.5,
            linewidth=1.2,
            capsize=2,
        )
    marks = {name: mark for name, mark in panel.marks.items() if mark}
    for (name, mark), dashes in zip(marks.items(), DASHES, strict=False):
        axes.axhline(_rounded(mark.value), label=name, color=INK, linestyle=dashes, linewidth=1.2)
        axes.axhspan(_rounded(mark.low), _rounded(mark.high), color=INK, alpha=0.08, linewidth=0)
    labels = ["\n".join(filter(None, [place, panel.subtitles.get(place)])) for place in places]
    crowded = len("".join(places)) > 40
    axes.set_xticks(range(len(places)), labels, rotation=90 if crowded else 0)
    axes.set(xlim=(-0.5, len(places) - 0.5), xlabel=panel.across)
    _scale(panel, axes, "y")


def _bars(panel: Panel, axes: Axes) -> None:
    places, series = panel.places(), panel.measured()
    thickness = 0.75 / len(series)
    for index, (name, points) in enumerate(series.items()):
        rows = [places.index(p) + (index - (len(series) - 1) / 2) * thickness for p in points]
        values, errors = _values(points.values()), _errors(points.values())
        if panel.logarithmic:  # a bar has no zero to start from
            axes.errorbar(values, rows, xerr=errors, fmt="o", color=COLOURS[index], capsize=3)
            for value, row in zip(values, rows, strict=True):
                axes.text(value, row - 0.2, number(value), ha="center", fontsize=8.5)
        else:
            lines = {"ecolor": INK, "elinewidth": 1, "capsize": 2}
            axes.barh(
                rows,
                values,
                thickness,
                xerr=errors,
                label=name,
                color=COLOURS[index],
                error_kw=lines,
            )
    axes.set_yticks(range(len(places)), places)
    axes.set_ylim(len(places) - 0.5, -0.7)
    _scale(panel, axes, "x")


def _traces(panel: Panel, axes: Axes) -> None:
    for index, (name, points) in enumerate(panel.measured().items()):
        across, colour = list(map(float, points)), COLOURS[index % len(COLOURS)]
        style = ["-", *DASHES][index % 3]
        axes.plot(across, _values(points.values()), style, label=name, color=colour, linewidth=1.3)
        low, high = (
            [_rounded(getattr(p, end)) for p in points.values()] for end in ("low", "high")
        )
        axes.fill_between(across, low, high, color=colour, alpha=0.25, linewidth=0)
    axes.set_xlabel(panel.across)
    _scale(panel, axes, "y")


def _heat(panel: Panel, axes: Axes) -> None:
    places, series = panel.places(), panel.measured()
    most = max(cell.value for cells in series.values() for cell in cells.values())
    for row, (name, cells) in enumerate(series.items()):
        for place, cell in cells.items():
            column, share = places.index(place), round(cell.value / most, 2)
            is_best = (name, place) in panel.notes
            fill = matplotlib.colormaps["cividis"](share)
            corner, edge = (column - 0.48, row - 0.45), INK if is_best else "none"
            axes.add_patch(
                Rectangle(corner, 0.96, 0.9, facecolor=fill, edgecolor=edge, linewidth=2)
            )
            text = f"{'★ ' * is_best}{number(cell.value)} ({interval(cell) or 'no interval'})"
            colour = "#000001" if share > 0.5 else "#ffffff"
            axes.text(column, row, text, ha="center", va="center", color=colour, fontsize=9)
    axes.set_xticks(range(len(places)), places)
    axes.set_yticks(range(len(series)), list(series))
    axes.set(xlim=(-0.5, len(places) - 0.5), ylim=(len(series) - 0.5, -0.5), xlabel=panel.across)
    axes.set_title(f"{panel.unit}; {panel.better}", fontsize=9.5)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)


def _scale(panel: Panel, axes: Axes, side: str) -> None:
    axis: Axis = axes.xaxis if side == "x" else axes.yaxis
    groups = [*panel.series.values(), panel.marks]
    drawn = [point for points in groups for point in points.values() if point]
    # One wide interval must not flatten the rest; it runs off the edge instead.
    top = _rounded(min(max(p.high or p.value for p in drawn), 1.6 * max(p.value for p in drawn)))
    if panel.logarithmic:
        bottom = max(min(p.low or p.value for p in drawn), min(p.value for p in drawn) / 3)
        axes.set(**{f"{side}scale": "log", f"{side}lim": (_rounded(bottom) / 1.4, top * 1.5)})
        axis.set_major_locator(LogLocator(subs=[1, 3] if top < 150 * bottom else [1]))
        axis.set_minor_locator(NullLocator())
    else:
        axes.set(**{f"{side}lim": (0, top * 1.05)})
        axis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    axis.set_major_formatter(FuncFormatter(_tick))
    axis.set_label_text(
        f"{panel.unit}\n({panel.better})"
        if len(panel.unit) > 14
        else f"{panel.unit} ({panel.better})"
    )
    axis.grid(True)


def _tick(value: float, _: object) -> str:
    return (
        re.sub(r"\.0*(?=[kMGT]?$)|(?<=\.\d)0+(?=[kMGT]?$)", "", number(value))
        if value >= 1
        else f"{value:g}"
    )


def _rounded(value: float | None) -> float:
    """The last digits differ between processors, and the bytes must not."""
    return math.nan if value is None else float(f"{value:.4g}")


def _values(points: Iterable[Estimate]) -> list[float]:
    return [_rounded(point.value) for point in points]


def _errors(points: Iterable[Estimate]) -> list[list[float]]:
    spans = [(_rounded(p.low), _rounded(p.value), _rounded(p.high)) for p in points]
    return [[value - low for low, value, _ in spans], [high - value for _, value, high in spans]]


def _themed(text: str) -> str:
    light, dark = ("".join(f"--{k}:{v[mode]};" for k, v in THEME.items()) for mode in (0, 1))
    for name, (colour, _) in THEME.items():
        text = text.replace(f": {colour}", f": var(--{name}, {colour})")
    rules = f"svg{{{light}}}@media (prefers-color-scheme:dark){{svg{{{dark}}}}}"
    return text.replace('<style type="text/css">', f'<style type="text/css">{rules}', 1)
