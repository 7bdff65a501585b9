"""What the measuring itself costs: docs/method.md."""

from __future__ import annotations

from typing import Any

from ._suite import Cases, metric


class Loop(Cases):
    """Batches that cost nothing, so that only the timing loop is left."""

    workload = "overhead"

    @metric("seconds")
    def track_time_per_item(self) -> dict[str, Any]:
        return self.samples("track_time_per_item", "time", ())


class Monitor(Cases):
    """CPU-bound work under the loop and the monitor ÷ the same work in a bare loop."""

    workload = "overhead"
    fixed = {"kilobytes": 100, "megabytes": 500}

    @metric("ratio")
    def track_slowdown(self) -> dict[str, Any]:
        return self.samples("track_slowdown", "slowdown", ())
