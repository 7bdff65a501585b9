"""Fills a ring of reused buffers on threads, a fixed number of batches ahead of the consumer."""

from __future__ import annotations

import itertools
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Any, Callable, Iterable, Iterator, TypeVar

Job = TypeVar("Job")


class ReadAhead:
    def __init__(self, threads: int, depth: int) -> None:
        self.slots = depth + 1
        self._pool = ThreadPoolExecutor(threads)
        self._pending: deque[tuple[int, list[Future[Any]]]] = deque()

    def run(
        self, jobs: Iterable[Job], tasks: Callable[[int, Job], Iterable[Callable[[], Any]]]
    ) -> Iterator[tuple[int, list[Any]]]:
        """For each job in turn, its slot and the results of `tasks(slot, job)`.

        A slot is the consumer's until it asks for the next job.
        """
        # An abandoned epoch may still be writing into the slots.
        wait([future for _, futures in self._pending for future in futures])
        pending = self._pending
        pending.clear()
        waiting = zip(itertools.cycle(range(self.slots)), jobs)
        while True:
            for slot, job in itertools.islice(waiting, self.slots - len(pending)):
                pending.append((slot, [self._pool.submit(task) for task in tasks(slot, job)]))
            if not pending:
                return
            slot, futures = pending.popleft()
            wait(futures)
            yield slot, [future.result() for future in futures]
