"""The raw facts of a measurement. Rates and verdicts are derived later."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Block:
    """A stretch of consecutive batches: part of a stream, or one whole epoch."""

    seconds: float
    batches: int
    items: int
    nbytes: int
    #: Seconds waiting for an epoch's first batch and for the others, the barrier included.
    waited_first: float = 0
    waited: float = 0
    in_barrier: float = 0
    #: Of an epoch's files, the share that the kernel fetched from storage.
    storage_share: float | None = None
    #: Seconds in each phase, where the case splits its time.
    phases: dict[str, float] = field(default_factory=dict)
    #: Seconds spent starting a user's function again; they are not part of `seconds`.
    off_clock: float = 0

    @property
    def seconds_per_item(self) -> float:
        return self.seconds / self.items


@dataclass(frozen=True)
class Activity:
    """What the kernel saw of the process tree while it was timed."""

    seconds: float
    #: The mean number of threads that were running or ready to.
    runnable_threads: float
    involuntary_switches: int
    throttled_seconds: float
    #: CPU seconds on the cores that we may use: ours, and everyone's.
    own_cpu: float
    all_cpu: float
    cores: int
    machine_cores: int
    #: The most processes seen at once, and how many cores their affinities cover together.
    processes: int
    cores_covered: int
    #: The least private memory in each quarter of the steady state; empty if it was too short.
    memory_floors: list[int]
    #: Bytes that read calls returned, less those written, as to a pipe; and bytes from storage.
    read_from_files: int = 0
    read_from_storage: int = 0


@dataclass(frozen=True)
class Rank:
    """One rank's part in the steady state."""

    nbytes: int
    #: Seconds waiting for its own loader, and then for the other ranks.
    waited: float
    in_barrier: float
    #: The same two for each of the first batches.
    waits: list[list[float]]
    #: By process, in order of appearance: seconds since the start, and PSS in bytes.
    memory: list[list[list[float]]]


@dataclass(frozen=True)
class Measurement:
    """One case in one fresh process, or in one for each rank."""

    #: Seconds from starting the process until the workload was built.
    startup: float
    #: Seconds from asking for the first batch until it came.
    first_batch: float
    #: The warm-up, or the first epoch. It is not part of the rate.
    opening: Block
    blocks: list[Block]
    #: The highest sum seen over the process tree, in bytes.
    peak_pss: int
    #: Whether a real or simulated training step followed each batch.
    has_step: bool
    activity: Activity
    ranks: list[Rank]
    #: What the workload said of itself, and what the process had loaded.
    facts: dict[str, Any]
    fingerprint: dict[str, Any]

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> Measurement:
        parts = {
            "opening": Block(**data["opening"]),
            "blocks": [Block(**block) for block in data["blocks"]],
            "activity": Activity(**data["activity"]),
            "ranks": [Rank(**rank) for rank in data["ranks"]],
        }
        return cls(**{**data, **parts})

    def samples(self, metric: str) -> list[float]:
        """The values of `time` (seconds an item), `first_batch`, `peak_pss` or `phase:NAME`."""
        if metric == "time":
            return [block.seconds_per_item for block in self.blocks]
        if metric.startswith("phase:"):
            return [block.phases[metric[len("phase:") :]] / block.items for block in self.blocks]
        return [{"first_batch": self.first_batch, "peak_pss": self.peak_pss}[metric]]
