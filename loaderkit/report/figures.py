"""How numbers are written: three significant digits, and never more than was measured."""

from collections.abc import Mapping

from loaderkit.analysis.stats import Estimate
from loaderkit.workloads.parameters import spell


def number(value: float) -> str:
    rounded = float(f"{value:.3g}")
    for size, prefix in ((1e12, "T"), (1e9, "G"), (1e6, "M"), (1e3, "k")):
        if rounded >= size:
            return number(rounded / size) + prefix
    return f"{rounded:#.3g}".rstrip(".")


def interval(estimate: Estimate) -> str:
    if estimate.low is None or estimate.high is None:
        return ""
    return f"{number(estimate.low)}–{number(estimate.high)}"


def with_interval(estimate: Estimate, unit: str = "") -> str:
    bounds = interval(estimate)
    return number(estimate.value) + unit + (f" ({bounds})" if bounds else "")


def percent(share: float) -> str:
    if 0 < share < 1e-4:
        return "under 0.01%"
    return f"{share:.0%}" if share >= 0.095 else f"{100 * share:.2g}%"


def assignments(params: Mapping[str, object]) -> str:
    return " ".join(f"{key}={spell(value)}" for key, value in params.items())


def seconds(value: float) -> str:
    for size, unit in ((1, "s"), (1e-3, "ms"), (1e-6, "µs")):
        if float(f"{value:.3g}") >= size:
            return f"{value:,.0f} s" if value >= 999 else f"{number(value / size)} {unit}"
    return f"{number(value / 1e-9)} ns" if value else "0 s"


def size(nbytes: float) -> str:
    text = number(nbytes) if nbytes >= 100 else f"{nbytes:.0f}"
    return f"{text[:-1]} {text[-1]}B" if text[-1].isalpha() else f"{text} B"
