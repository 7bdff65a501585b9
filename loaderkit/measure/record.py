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
    #: Of an epoch's files, the share that the kernel fetched from storage.
    storage_share: float | None = None
    #: Seconds in each phase, where the case splits its time.
    phases: dict[str, float] = field(default_factory=dict)

    @property
    def seconds_per_item(self) -> float:
        return self.seconds / self.items


@dataclass(frozen=True)
class Measurement:
    """One case in one fresh process."""

    #: Seconds from starting the process until the workload was built.
    startup: float
    #: Seconds from asking for the first batch until it came.
    first_batch: float
    #: The warm-up, or the first epoch. It is not part of the rate.
    opening: Block
    blocks: list[Block]
    #: The highest sum seen over the process tree, in bytes.
    peak_pss: int
    #: What the workload said of itself, and what the process had loaded.
    facts: dict[str, Any]
    fingerprint: dict[str, Any]

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> Measurement:
        blocks = [Block(**block) for block in data["blocks"]]
        return cls(**{**data, "opening": Block(**data["opening"]), "blocks": blocks})

    def samples(self, metric: str) -> list[float]:
        """The values of `time` (seconds an item), `first_batch`, `peak_pss` or `phase:NAME`."""
        if metric == "time":
            return [block.seconds_per_item for block in self.blocks]
        if metric.startswith("phase:"):
            return [block.phases[metric[len("phase:") :]] / block.items for block in self.blocks]
        return [{"first_batch": self.first_batch, "peak_pss": self.peak_pss}[metric]]
