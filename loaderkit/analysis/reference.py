"""Is this normal? Sets a measured case beside the nearest stored one."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from loaderkit.analysis import ceilings, stats
from loaderkit.analysis.stored import Result
from loaderkit.measure import hardware
from loaderkit.measure.record import Measurement
from loaderkit.workloads.base import Workload

#: A case that differs in these alone still does the same job for each item.
TUNING = {
    *("workers", "threads", "interop_threads", "prefetch", "parallel_calls", "batch_size"),
    *("epochs", "samples", "megabytes", "transitions", "shuffle", "split"),
}
#: Whose releases tell a workload's stacks apart, the most telling first.
PACKAGES = {
    "sac": ("torch",),
    "dataloader": ("torch",),
    "reverb": ("dm-reverb", "grpcio"),
    "npy": ("nvidia-dali-cuda120", "numpy"),
    "zarr": ("zarr",),
}
#: Runs made at different times on one shared machine often differ by the first factor, and seldom
#: by more than the second.
USUAL_DRIFT, DRIFT = 1.5, 2


@dataclass(frozen=True)
class Reference:
    #: On the same hardware normal, slower, faster or inconclusive; else ballpark, or none.
    verdict: str
    machine: str | None = None
    stack: str | None = None
    commit: str | None = None
    benchmark: str | None = None
    #: The reference's values of the parameters in which it differs.
    differs: dict[str, Any] = field(default_factory=dict)
    rate: stats.Estimate | None = None
    #: The measured rate ÷ the reference's.
    ratio: stats.Estimate | None = None
    ceiling: str | None = None
    share_of_ceiling: float | None = None


def nearest(
    workload: Workload, measurements: Sequence[Measurement], results: list[Result]
) -> Reference:
    """`results` has the newest of each cell."""
    own, params = measurements[0], workload.params()
    machine = hardware.machine_name(own.fingerprint["hardware"])

    def differs(result: Result) -> dict[str, Any]:
        return {key: value for key, value in result.params.items() if params.get(key) != value}

    def distance(result: Result) -> tuple[Any, ...]:
        theirs = result.measurements[0].fingerprint
        return (
            sum(_apart(params[key], value) for key, value in differs(result).items()),
            [_releases_apart(p, own.fingerprint, theirs) for p in PACKAGES.get(workload.name, ())],
            result.machine != machine,
            -len(result.samples),
        )

    candidates = [
        result
        for result in results
        if result.workload == workload.name
        and result.measurements
        and set(differs(result)) <= TUNING
        and _conditions(result.measurements[0]) == _conditions(own)
    ]
    if not candidates:
        return Reference("none")
    best = min(candidates, key=distance)
    ratio = stats.ratio(best.samples, [each.samples("time") for each in measurements])
    ceiling, share = ceilings.share(best.measurements, ceilings.stored_for(best.machine, results))
    return Reference(
        verdict=_verdict(ratio) if best.machine == machine else "ballpark",
        machine=best.machine,
        stack=best.stack,
        commit=best.commit,
        benchmark=best.benchmark,
        differs=differs(best),
        rate=stats.estimate(best.samples).inverse(),
        ratio=ratio,
        ceiling=ceiling,
        share_of_ceiling=share,
    )


def _conditions(measurement: Measurement) -> tuple[Any, ...]:
    """What makes another job of it, and is no parameter."""
    facts = measurement.facts
    return len(measurement.ranks), measurement.has_step, facts.get("library")


def _verdict(ratio: stats.Estimate) -> str:
    if (ratio.high or ratio.value) < 1 / DRIFT:
        return "slower"
    if (ratio.low or ratio.value) > DRIFT:
        return "faster"
    return "normal" if 1 / USUAL_DRIFT <= ratio.value <= USUAL_DRIFT else "inconclusive"


def _apart(one: object, other: object) -> float:
    if isinstance(one, int) and isinstance(other, int):
        return 1 + abs(math.log((one + 1) / (other + 1)))
    return 2


def _releases_apart(package: str, *fingerprints: dict[str, Any]) -> float:
    places = []
    for fingerprint in fingerprints:
        version = fingerprint["packages"].get(package, {}).get("version", "")
        if match := re.match(r"(\d+)\.(\d+)", version):
            places.append(1000 * int(match[1]) + int(match[2]))
    return abs(places[0] - places[1]) if len(places) == 2 else math.inf
