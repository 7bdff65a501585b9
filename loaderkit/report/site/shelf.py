"""One machine's newest results, and the sentences that are computed from them."""

from statistics import median

from loaderkit.analysis import neighbours, stats, stored
from loaderkit.analysis.stats import Estimate
from loaderkit.analysis.stored import Result
from loaderkit.report.figures import number, with_interval

NOT_MEASURED = "Not measured on this machine."


class Shelf:
    def __init__(self, results: list[Result]) -> None:
        self.results = stored.newest(results)
        measured = (result for result in self.results if result.samples)
        self._by_benchmark = neighbours.grouped(measured, lambda result: result.benchmark)

    def all(self, benchmark: str, metric: str = stored.RATE) -> list[Result]:
        return self._by_benchmark.get(benchmark + metric, [])

    def home(self, benchmark: str) -> str:
        """`current` if it has the benchmark, and else the latest stack that does."""
        stacks = (result.stack for result in self.all(benchmark))
        return max(stacks, key=neighbours.version_order, default="current")

    def get(
        self, benchmark: str, stack: str = "", metric: str = stored.RATE, **labels: object
    ) -> Result | None:
        stack = stack or self.home(benchmark)
        wanted = {name: str(value) for name, value in labels.items()}
        found = (r for r in self.all(benchmark, metric) if (r.stack, r.labels) == (stack, wanted))
        return next(found, None)

    def releases(self, benchmark: str, family: str) -> dict[str, str]:
        """The stacks that have the benchmark, by release; without a patch level where that does."""
        stacks = neighbours.releases(self.all(benchmark), family)
        short = {".".join(pin.split(".")[:2]): stack for pin, stack in stacks.items()}
        return short if len(short) == len(stacks) else stacks


def rate(result: Result | None) -> Estimate | None:
    return result.estimate.inverse() if result and result.estimate else None


def gigabytes(result: Result | None) -> Estimate | None:
    """Delivered in a second."""
    if not result or not result.estimate or not result.measurements:
        return None
    size = median(block.nbytes / block.items for block in result.measurements[0].blocks)
    return result.estimate.inverse().times(size / 1e9)


def speed_up(one: Result | None, other: Result | None) -> Estimate | None:
    """The rate of one ÷ that of the other."""
    return stats.ratio(other.samples, one.samples) if one and other else None


def times(ratio: Estimate) -> str:
    return with_interval(ratio, "×")


def is_above(ratio: Estimate | None, bound: float = 1) -> bool:
    return bool(ratio and ratio.low and ratio.low > bound)


def is_clear(ratio: Estimate) -> bool:
    return is_above(ratio) or is_above(ratio.inverse())


def against(reported: float, ours: Estimate | None) -> str:
    """Whether our interval holds a ratio that someone reported."""
    if not ours or not ours.low or not ours.high:
        return NOT_MEASURED
    if ours.low <= reported <= ours.high:
        verdict = "Reproduced" if is_clear(ours) else "Consistent with it, and with no difference"
        return f"{verdict}: {times(ours)} here."
    if is_clear(ours) and (ours.value > 1) == (reported > 1):
        return (
            f"The direction is reproduced, not the size of {number(reported)}×: {times(ours)} here."
        )
    return f"Not reproduced: {times(ours)} here."
