"""Work of a known, even cost, to show what measuring itself costs."""

from __future__ import annotations

import itertools
from dataclasses import dataclass
from typing import Iterator

from loaderkit.workloads.base import Batch, Share, Source, Workload
from loaderkit.workloads.parameters import parameter


@dataclass(frozen=True)
class Overhead(Workload):
    """What does the measuring itself cost?"""

    name = "overhead"
    unit = "batches"

    additions: int = parameter(0, "additions in each batch; 0 times the loop", numbers=(0, 10**9))
    megabytes: int = parameter(0, "memory held for the monitor to count", numbers=(0, 2000))

    def setup(self, share: Share) -> Source:
        ballast = b"x" * (self.megabytes * 10**6)

        def batches() -> Iterator[Batch]:
            while True:
                sum(range(self.additions))
                yield 1, 0, ballast

        return Source(batches if self.additions else lambda: itertools.repeat((1, 0, ballast)))
