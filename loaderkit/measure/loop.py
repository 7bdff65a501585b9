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


class Consumer:
    """Stands in for a training loop: waits for a batch, meets the other ranks, takes a step."""

    def __init__(
        self, step: Callable[[Any], object] | None, barrier: Callable[[], None] | None, traced: int
    ) -> None:
        self._step, self._barrier, self._untraced = step, barrier, traced
        self._waited_first = self._waited = self._in_barrier = 0.0
        self._waited_last = self._off_clock = 0.0
        self.first_batch = math.nan
        #: How many batches an epoch has, once `repeat` has seen a real one end.
        self.epoch_batches: int | None = None
        #: The wait and the time in the barrier, for the first `traced` batches.
        self.waits: list[tuple[float, float]] = []

    def consume(self, start_batches: Callable[[], Iterator[Batch]]) -> Iterator[Batch]:
        step, barrier, clock, first = self._step, self._barrier, perf_counter, True
        asked = clock()
        for batch in start_batches():
            came = met = clock()
            if barrier:
                barrier()
                met = clock()
                self._in_barrier += met - came
            if first:
                first, self.first_batch = False, came - asked
                self._waited_first += met - asked
            else:
                self._waited += met - asked
            if self._untraced:
                self._untraced -= 1
                self.waits.append((round(came - asked, 6), round(met - came, 6)))
            if step:
                step(batch[2])
            asked = clock() if step else met  # so freeing a batch counts as waiting
            yield batch
        self._waited_last = clock() - asked
        self._waited += self._waited_last

    def repeat(
        self, start_batches: Callable[[], Iterator[Batch]], one_shot: bool
    ) -> Iterator[Batch]:
        """Epoch after epoch. A one-shot source is on the clock from its first batch to its last."""
        while True:
            batches, count = self.consume(start_batches), 0
            if one_shot:
                start, waited_first = perf_counter(), self._waited_first
                next(batches)
                self._off_clock += perf_counter() - start
                self._waited_first = waited_first
            for batch in batches:
                count += 1
                yield batch
            if one_shot:
                self._off_clock += self._waited_last
                self._waited -= self._waited_last
                one_shot = bool(count)  # a lone batch leaves nothing else to time
            else:
                self.epoch_batches = count

    def take(self) -> dict[str, float]:
        """A Block's seconds of waiting and off the clock, since the last call."""
        seconds = self._waited_first, self._waited, self._in_barrier, self._off_clock
        self._waited_first = self._waited = self._in_barrier = self._off_clock = 0.0
        return dict(zip(("waited_first", "waited", "in_barrier", "off_clock"), seconds))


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
