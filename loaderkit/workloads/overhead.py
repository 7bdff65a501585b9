"""Work of a known, even cost, to show what measuring itself costs."""

from __future__ import annotations

import hashlib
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

    kilobytes: int = parameter(0, "hashed for each batch; 0 times the loop", numbers=(0, 10**6))
    megabytes: int = parameter(0, "memory held for the monitor to count", numbers=(0, 2000))

    def setup(self, share: Share) -> Source:
        ballast = b"x" * (self.megabytes * 10**6)
        # Work in Python would allocate, and its speed would depend on the state of the heap.
        block = b"x" * (self.kilobytes * 1000)

        def batches() -> Iterator[Batch]:
            while True:
                hashlib.sha512(block)
                yield 1, 0, ballast

        return Source(batches if self.kilobytes else lambda: itertools.repeat((1, 0, ballast)))
