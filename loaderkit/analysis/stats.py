"""Estimates with 95% intervals.

Samples from one process share its memory layout and its moment in the machine's drift, so the
processes, not the samples, count as independent.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import stats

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


def estimate(processes: Samples) -> Estimate:
    """The median of all samples, as asv has it, with a t interval over the processes."""
    logs = _log_medians(processes)
    if len(logs) < 2:
        return Estimate(_median(processes))
    return _around(_median(processes), stats.t.ppf(0.975, len(logs) - 1) * stats.sem(logs))


def ratio(top: Samples, bottom: Samples) -> Estimate:
    """The ratio of the medians, with Welch's interval."""
    value = _median(top) / _median(bottom)
    sides = [_log_medians(top), _log_medians(bottom)]
    if min(map(len, sides)) < 2:
        return Estimate(value)
    variances = np.array([stats.sem(side) ** 2 for side in sides])
    if not variances.any():
        return _around(value, 0)
    freedom = variances.sum() ** 2 / (variances**2 / [len(side) - 1 for side in sides]).sum()
    return _around(value, stats.t.ppf(0.975, freedom) * np.sqrt(variances.sum()))


def _median(processes: Samples) -> float:
    return float(np.median(np.concatenate(processes)))


def _log_medians(processes: Samples) -> list[float]:
    return [float(np.log(np.median(samples))) for samples in processes]


def _around(value: float, log_margin: float) -> Estimate:
    factor = float(np.exp(log_margin))
    return Estimate(value, value / factor, value * factor)
