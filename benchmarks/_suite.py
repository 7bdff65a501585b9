"""What the benchmark classes share. Each one times a workload over asv's parameter grid."""

from __future__ import annotations

import abc
from typing import Any, Callable, TypeVar

from asv_runner.benchmarks.mark import SkipNotImplemented

from loaderkit.measure.tracking import track

Method = TypeVar("Method", bound=Callable[..., Any])


def metric(unit: str) -> Callable[[Method], Method]:
    """Each of asv's rounds is one fresh process. It reads `rounds` from the function alone."""

    def mark(method: Method) -> Method:
        vars(method).update(unit=unit, rounds=3)
        return method

    return mark


class Cases(abc.ABC):
    """Abstract, so that asv does not take it for a benchmark."""

    #: Raise it in a class when its work changes: asv then starts a new history.
    version = "1"
    #: Longer than loaderkit's own limit, which gives the better message.
    timeout = 1800
    params: list[list[Any]] = []
    param_names: list[str] = []
    #: The workload's parameters that differ from its defaults and are not in the grid.
    fixed: dict[str, Any] = {}

    @property
    @abc.abstractmethod
    def workload(self) -> str: ...

    def setup_cache(self) -> None:  # noqa: B027
        """Gives all benchmarks one working folder, through which they share their processes."""

    def case(self, **labels: Any) -> dict[str, Any]:
        """The workload's parameters for one cell of the grid."""
        return {**self.fixed, **labels}

    def samples(self, method: str, name: str, values: tuple[Any, ...]) -> dict[str, Any]:
        labels = dict(zip(self.param_names, values))
        module = type(self).__module__.rpartition(".")[2]
        benchmark = f"{module}.{type(self).__name__}.{method}"
        samples = track(benchmark, labels, self.workload, self.case(**labels), name)
        if samples is None:
            raise SkipNotImplemented
        return {"samples": samples, "number": 1}


class Timed(Cases):
    @metric("seconds")
    def track_time_per_item(self, *values: Any) -> dict[str, Any]:
        return self.samples("track_time_per_item", "time", values)


class Watched(Timed):
    """Two more metrics from the same processes. The side file has them for every case."""

    @metric("seconds")
    def track_first_batch(self, *values: Any) -> dict[str, Any]:
        return self.samples("track_first_batch", "first_batch", values)

    @metric("bytes")
    def track_peak_pss(self, *values: Any) -> dict[str, Any]:
        return self.samples("track_peak_pss", "peak_pss", values)
