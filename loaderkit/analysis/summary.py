"""The figures that follow from one case's measurements. Their names are the keys of --json."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import median
from typing import Any

from loaderkit.analysis import ceilings, stats
from loaderkit.analysis.findings import Finding, find, utilisation
from loaderkit.analysis.reference import Reference
from loaderkit.measure.record import Block, Measurement


@dataclass(frozen=True)
class Summary:
    params: dict[str, Any]
    unit: str
    #: Why there are no figures.
    skipped: str | None = None
    failed: str | None = None
    #: Units a second, with a 95% interval.
    rate: float | None = None
    low: float | None = None
    high: float | None = None
    #: The rate ÷ that of the first case that ran.
    relative: stats.Estimate | None = None
    bytes_per_second: float | None = None
    #: `copy`, `storage` or `matmul`, and how much of that ceiling the case reached.
    ceiling: str | None = None
    share_of_ceiling: float | None = None
    startup: float | None = None
    first_batch: float | None = None
    peak_pss: float | None = None
    utilisation: float | None = None
    epochs: list[dict[str, float]] = field(default_factory=list)
    #: The share of the time in each phase.
    phases: dict[str, float] = field(default_factory=dict)
    feed: dict[str, float] = field(default_factory=dict)
    ranks: list[dict[str, float]] = field(default_factory=list)
    slowest_rank: int | None = None
    scheduling: dict[str, float] = field(default_factory=dict)
    setting: str | None = None
    facts: dict[str, Any] = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)
    reference: Reference | None = None
    #: The rate if starting a user's function again were counted, where that took any time.
    rate_with_restarts: float | None = None


def summarise(
    params: dict[str, Any],
    unit: str,
    measurements: Sequence[Measurement],
    baseline: Sequence[Measurement] = (),
    limits: ceilings.Ceilings | None = None,
) -> Summary:
    """Each figure is a median over the processes."""
    first = measurements[0]
    rate = stats.estimate(_times(measurements)).inverse()
    blocks = [block for measurement in measurements for block in measurement.blocks]
    bytes_per_second = rate.value * sum(b.nbytes for b in blocks) / sum(b.items for b in blocks)
    ceiling, share = ceilings.share(measurements, limits or {})
    shares = [share for share in map(utilisation, measurements) if share is not None]
    seconds, off_clock = sum(b.seconds for b in blocks), sum(b.off_clock for b in blocks)
    items = sum(block.items for block in blocks)
    ranks = [
        {
            "waited": median(rank.waited for rank in each),
            "in_barrier": median(rank.in_barrier for rank in each),
        }
        for each in zip(*(measurement.ranks for measurement in measurements), strict=True)
    ]
    return Summary(
        params=params,
        unit=unit,
        rate=rate.value,
        low=rate.low,
        high=rate.high,
        relative=stats.ratio(_times(baseline), _times(measurements)) if baseline else None,
        bytes_per_second=bytes_per_second or None,
        ceiling=ceiling,
        share_of_ceiling=share,
        startup=median(m.startup for m in measurements),
        first_batch=median(m.first_batch for m in measurements),
        peak_pss=median(m.peak_pss for m in measurements),
        utilisation=median(shares) if shares else None,
        epochs=_epochs(measurements),
        phases={p: median(b.phases[p] / b.seconds for b in blocks) for p in first.opening.phases},
        feed=_feed(first, blocks, bytes_per_second),
        ranks=ranks,
        # The others wait for it, so it is the one that waits least for them.
        slowest_rank=min(range(len(ranks)), key=lambda rank: ranks[rank]["in_barrier"]),
        scheduling=_scheduling(measurements),
        facts=first.facts,
        findings=find(measurements),
        rate_with_restarts=items / (seconds + off_clock) if off_clock else None,
    )


def feed(
    bytes_per_second: float, seconds_a_batch: float, ranks: int, loaders: int
) -> dict[str, float]:
    """From all ranks' bandwidth, where each rank has `loaders` workers or threads."""
    return {
        "per_worker": bytes_per_second / ranks / loaders,
        "per_process": bytes_per_second / ranks,
        "global": bytes_per_second,
        "steps_per_second": 1 / seconds_a_batch,
        # Each worker makes whole batches, so the first takes as long as `loaders` of them.
        "estimated_first_batch": seconds_a_batch * loaders,
    }


def _times(measurements: Sequence[Measurement]) -> stats.Samples:
    return [measurement.samples("time") for measurement in measurements]


def _feed(first: Measurement, blocks: list[Block], bytes_per_second: float) -> dict[str, float]:
    if "loaders" not in first.facts or first.has_step:  # a step hides what the loader could do
        return {}
    seconds_a_batch = median(block.seconds / block.batches for block in blocks)
    return feed(bytes_per_second, seconds_a_batch, len(first.ranks), first.facts["loaders"])


def _epochs(measurements: Sequence[Measurement]) -> list[dict[str, float]]:
    if measurements[0].opening.storage_share is None:
        return []
    return [
        {
            "seconds": median(block.seconds for block in epoch),
            "waited": median(block.waited_first + block.waited for block in epoch),
            "bytes_per_second": median(block.nbytes / block.seconds for block in epoch),
            "storage_share": median(block.storage_share or 0 for block in epoch),
        }
        for epoch in zip(*([m.opening, *m.blocks] for m in measurements), strict=True)
    ]


def _scheduling(measurements: Sequence[Measurement]) -> dict[str, float]:
    activities = [measurement.activity for measurement in measurements]
    return {
        "runnable_threads": median(a.runnable_threads for a in activities),
        "usable_cores": measurements[0].fingerprint["hardware"]["usable_cores"],
        "involuntary_switches_per_second": median(
            a.involuntary_switches / a.seconds for a in activities
        ),
        "throttled_share": median(a.throttled_seconds / a.seconds for a in activities),
    }
