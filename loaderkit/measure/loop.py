"""The one timing loop. It keeps totals only, so its memory does not grow with the batches."""

from __future__ import annotations

import math
from time import perf_counter
from typing import Any, Callable, Iterator

from loaderkit.measure.record import Block
from loaderkit.workloads.base import Batch


def time_block(batches: Iterator[Batch], seconds: float = math.inf, stride: int = 1) -> Block:
    """Take batches until they end, or `seconds` have passed and a stride is complete."""
    count = total_items = total_bytes = 0
    clock = perf_counter
    start = clock()
    deadline = start + seconds
    for items, nbytes, _ in batches:
        count += 1
        total_items += items
        total_bytes += nbytes
        if clock() >= deadline and not count % stride:
            break
    return Block(clock() - start, count, total_items, total_bytes)


class FirstBatch:
    """Passes batches through, noting how long the first one took."""

    seconds = math.nan

    def __call__(self, start_batches: Callable[[], Iterator[Batch]]) -> Iterator[Batch]:
        start = perf_counter()
        batches = start_batches()
        for batch in batches:
            self.seconds = perf_counter() - start
            yield batch
            del batch  # or it would stay in memory for good
            break
        yield from batches


class Phases:
    """Wraps methods with a clock. A call made inside another counts for the outer one."""

    def __init__(self, methods: dict[str, list[tuple[Any, str]]]) -> None:
        self._seconds = dict.fromkeys(methods, 0.0)
        self._inside = False
        for phase, targets in methods.items():
            for owner, name in targets:
                setattr(owner, name, self._timed(phase, getattr(owner, name)))

    def take(self, total: float) -> dict[str, float]:
        """The seconds since the last call; what is left of `total` is `other`."""
        seconds, self._seconds = self._seconds, dict.fromkeys(self._seconds, 0.0)
        return {**seconds, "other": total - sum(seconds.values())} if seconds else {}

    def _timed(self, phase: str, method: Callable[..., Any]) -> Callable[..., Any]:
        def timed(*args: Any, **kwargs: Any) -> Any:
            if self._inside:
                return method(*args, **kwargs)
            self._inside = True
            start = perf_counter()
            try:
                return method(*args, **kwargs)
            finally:
                self._seconds[phase] += perf_counter() - start
                self._inside = False

        return timed
