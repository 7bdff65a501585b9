"""The closed set of findings. docs/findings.md gives each rule."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import median

from loaderkit.measure.record import Measurement


@dataclass(frozen=True)
class Finding:
    code: str
    evidence: str
    remedy: str


def find(measurements: Sequence[Measurement]) -> list[Finding]:
    """What most of a case's processes show."""
    findings = []
    for code, (rule, remedy) in RULES.items():
        evidence = list(filter(None, map(rule, measurements)))
        if 2 * len(evidence) > len(measurements):
            findings.append(Finding(code, evidence[0], remedy))
    return findings


def utilisation(measurement: Measurement) -> float | None:
    """The share of time not spent waiting for data; None where there is no step to feed."""
    if not measurement.has_step:
        return None
    seconds = sum(block.seconds - block.waited_first for block in measurement.blocks)
    return 1 - sum(block.waited for block in measurement.blocks) / seconds


def _is_own(measurement: Measurement) -> bool:
    return "counted" in measurement.facts


def _read_per_byte(measurement: Measurement) -> float:
    """The files of a user's loader are not known, so the kernel's count of reads stands in."""
    delivered = sum(block.nbytes for block in [measurement.opening, *measurement.blocks])
    read = measurement.activity.read_from_files
    return read / delivered if _is_own(measurement) and delivered and read >= 10**6 else 0


def _page_cache(measurement: Measurement) -> str | None:
    shares = [b.storage_share for b in measurement.blocks if b.storage_share is not None]
    if not shares and _read_per_byte(measurement) >= 0.01:
        shares = [measurement.activity.read_from_storage / measurement.activity.read_from_files]
    if not shares or median(shares) > 0.5:
        return None
    return f"{1 - median(shares):.0%} of the files' bytes came from RAM, not from storage"


def _overcommit(measurement: Measurement) -> str | None:
    def widest(pools: list[dict[str, int]] | None) -> int:
        return max((pool["threads"] for pool in pools or []), default=1)

    facts, activity = measurement.facts, measurement.activity
    cores = measurement.fingerprint["hardware"]["usable_cores"]
    own = widest(facts["thread_pools"])
    wanted: float
    if "workers" in facts:
        wanted = sum(widest(w["pools"]) for w in facts["workers"]) + own * measurement.has_step
    elif _is_own(measurement):  # its pools are not known, so the runnable threads decide alone
        wanted = activity.runnable_threads
    else:
        wanted = max(own, activity.processes - 1)
    if wanted <= cores or activity.runnable_threads <= 1.6 * cores:
        return None
    evidence = (
        f"{activity.runnable_threads:.1f} threads were runnable on {cores:g} usable cores, with "
        f"{activity.involuntary_switches / activity.seconds:,.0f} involuntary switches a second"
    )
    if activity.throttled_seconds:
        evidence += f"; the CPU quota throttled them for {activity.throttled_seconds:.2f} s"
    return evidence


def _starved(measurement: Measurement) -> str | None:
    share = utilisation(measurement)
    if share is None or share >= 0.9:
        return None
    return f"the training step waited for data {1 - share:.0%} of the time"


def _slow_start(measurement: Measurement) -> str | None:
    usual = median(block.seconds / block.batches for block in measurement.blocks)
    if measurement.first_batch <= max(1, 10 * usual):
        return None
    return f"the first batch took {measurement.first_batch:.1f} s, and later ones {usual:.2g} s"


def _read_amplification(measurement: Measurement) -> str | None:
    if (ratio := _read_per_byte(measurement)) >= 1.5:
        return f"{ratio:.1f} bytes were read for each byte delivered"
    ratio = measurement.facts.get("decoded_per_byte_used", 1)
    return f"{ratio:.1f} bytes were decoded for each byte used" if ratio >= 1.5 else None


def _memory_growth(measurement: Measurement) -> str | None:
    floors = measurement.activity.memory_floors
    if not floors or any(after - before < 2e7 for before, after in pairwise(floors)):
        return None
    if floors[-1] < 1.1 * floors[0]:
        return None
    steps = ", ".join(f"{floor / 1e6:,.0f}" for floor in floors)
    return f"private memory rose in every quarter of the timed window: {steps} MB"


def _pinned_workers(measurement: Measurement) -> str | None:
    activity = measurement.activity
    if activity.processes < 2 or activity.cores_covered != 1 or activity.machine_cores < 2:
        return None
    return f"all {activity.processes} processes may run on one core only"


def _noisy(measurement: Measurement) -> str | None:
    activity = measurement.activity
    others = (activity.all_cpu - activity.own_cpu) / activity.seconds
    # The kernel counts in ticks of 10 ms, which says little about a shorter run.
    if others <= 0.2 * activity.cores or others * activity.seconds < 0.2:
        return None
    return f"other work took {others:.1f} of {activity.cores} cores during the run"


RULES: dict[str, tuple[Callable[[Measurement], str | None], str]] = {
    "page-cache": (
        _page_cache,
        "Expect this rate only while the data fits in RAM; cache=cold gives the storage's "
        "(for a loader of your own, --files DIR --cache cold).",
    ),
    "overcommit": (
        _overcommit,
        "Keep workers × threads, plus the trainer's threads, within the usable cores: start the "
        "workers with OMP_NUM_THREADS=1, or call threadpool_limits(1) in each.",
    ),
    "starved": (
        _starved,
        "Raise workers or prefetch while cores are idle; otherwise use a faster reader or storage.",
    ),
    "slow-start": (
        _slow_start,
        "Keep workers alive between epochs, and leave the first batch out of your own timings.",
    ),
    "read-amplification": (
        _read_amplification,
        "Store the data so that a sample fills whole chunks or files: for zarr, rechunk by each "
        "rank's cells and dates, or use a smaller read_group.",
    ),
    "memory-growth": (
        _memory_growth,
        "Time it for longer to see whether it levels off; --plot shows which process grows.",
    ),
    "pinned-workers": (
        _pinned_workers,
        "Unset OMP_PROC_BIND, GOMP_CPU_AFFINITY and KMP_AFFINITY, or give each rank more cores "
        "(mpirun --bind-to none, srun --cpus-per-task).",
    ),
    "noisy": (_noisy, "Stop the other work and measure again."),
}
