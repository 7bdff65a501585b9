"""Estimates with intervals, 95% ones unless a level is given.

Samples from one process share its memory layout and its moment in the machine's drift, so the
processes, not the samples, count as independent.
"""

import itertools
import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

LEVEL = 0.95
#: The log of a factor that says "unknown", and still fits in a float and in JSON.
WIDEST = 200

#: For each process, its samples. All are positive.
Samples = Sequence[Sequence[float]]


@dataclass(frozen=True)
class Estimate:
    value: float
    #: None where there is too little to tell.
    low: float | None = None
    high: float | None = None

    def inverse(self) -> "Estimate":
        if not self.low or not self.high:
            return Estimate(1 / self.value)
        return Estimate(1 / self.value, 1 / self.high, 1 / self.low)

    def times(self, factor: float) -> "Estimate":
        if not self.low or not self.high:
            return Estimate(self.value * factor)
        return Estimate(self.value * factor, self.low * factor, self.high * factor)


def estimate(processes: Samples) -> Estimate:
    """The median of all samples, as asv has it, with a t interval over the processes."""
    logs = _log_medians(processes)
    if len(logs) < 2:
        return Estimate(_median(processes))
    return _around(_median(processes), _error(logs), len(logs) - 1, LEVEL)


def ratio(top: Samples, bottom: Samples, level: float = LEVEL) -> Estimate:
    """The ratio of the medians, with Welch's interval."""
    value = _median(top) / _median(bottom)
    if min(len(top), len(bottom)) < 2:
        return Estimate(value)
    return _around(value, *_welch(top, bottom), level)


def chance(top: Samples, bottom: Samples) -> float:
    """The two-sided p-value that goes with `ratio`."""
    distance = abs(math.log(_median(top) / _median(bottom)))
    error, freedom = _welch(top, bottom)
    return float(2 * special.stdtr(freedom, -distance / error)) if error else float(not distance)


def geometric_mean(values: Sequence[float], level: float) -> Estimate:
    """Of independent values, with a t interval."""
    logs = list(map(math.log, values))
    mean = math.exp(statistics.fmean(logs))
    return _around(mean, _error(logs), len(logs) - 1, level) if len(logs) > 1 else Estimate(mean)


def verdict(times: Estimate, threshold: float) -> str:
    """On a ratio of times. A difference must be both certain and as large as the threshold."""
    if times.low is None or times.high is None:
        return "inconclusive"
    limit = 1 + threshold
    if times.low > 1 and times.value >= limit:
        return "slower"
    if times.high < 1 and times.value <= 1 / limit:
        return "faster"
    return "same" if 1 / limit <= times.low and times.high <= limit else "inconclusive"


def _median(processes: Samples) -> float:
    return statistics.median(itertools.chain(*processes))


def _log_medians(processes: Samples) -> list[float]:
    return [math.log(statistics.median(samples)) for samples in processes]


def _error(values: list[float]) -> float:
    return float(np.std(values, ddof=1)) / math.sqrt(len(values))


def _welch(*sides: Samples) -> tuple[float, float]:
    """The standard error of the log ratio, and its degrees of freedom."""
    variances = [_error(_log_medians(side)) ** 2 for side in sides]
    spread = sum(v**2 / (len(side) - 1) for v, side in zip(variances, sides, strict=True))
    return math.sqrt(sum(variances)), sum(variances) ** 2 / spread if spread else 1


def _around(value: float, log_error: float, freedom: float, level: float) -> Estimate:
    factor = math.exp(min(special.stdtrit(freedom, (1 + level) / 2) * log_error, WIDEST))
    return Estimate(value, value / factor, value * factor)
