"""How much of its machine's ceiling a case reached."""

from collections.abc import Sequence
from statistics import median

from loaderkit.analysis import stats, stored
from loaderkit.measure.record import Measurement

#: A nominal SAC step: 18 products of a batch of 256 with a hidden layer of 256 × 256.
SAC_FLOP = 18 * 2 * 256**3

#: By resource, in bytes or FLOP a second.
Ceilings = dict[str, stats.Estimate]


def share(
    measurements: Sequence[Measurement], ceilings: Ceilings
) -> tuple[str | None, float | None]:
    """The resource that bounds the case, and the share of it."""
    facts = measurements[0].facts
    blocks = [block for measurement in measurements for block in measurement.blocks]
    rate = 1 / median(block.seconds_per_item for block in blocks)
    name, speed = "copy", rate * sum(b.nbytes for b in blocks) / sum(b.items for b in blocks)
    if "library" in facts:
        name, speed = "matmul", rate * SAC_FLOP
    elif median(block.storage_share or 0 for block in blocks) > 0.5:
        read = ((b.storage_share or 0) * facts["stored_bytes"] / b.seconds for b in blocks)
        name, speed = "storage", median(read)
    return (name, speed / ceilings[name].value) if speed and name in ceilings else (None, None)


def stored_for(machine: str, results: list[stored.Result]) -> Ceilings:
    """From all of the machine's stacks: a ceiling is the hardware's."""
    processes: dict[str, list[list[float]]] = {}
    for result in results:
        if (result.machine, result.workload) == (machine, "ceiling") and result.measurements:
            processes.setdefault(result.params["resource"], []).extend(result.samples)
    return {name: stats.estimate(samples).inverse() for name, samples in processes.items()}
