"""Watches a worker's whole process tree from outside it."""

from __future__ import annotations

import contextlib
from time import monotonic
from typing import Callable

import psutil

#: Reading PSS walks page tables, so the pause after a reading grows with what it cost.
PAUSE_PER_SECOND_SPENT = 100
LEAST_PAUSE = 0.1


class Monitor:
    def __init__(self, keeper_pid: int) -> None:
        self._keeper = psutil.Process(keeper_pid)
        self._due = monotonic() + LEAST_PAUSE
        self.peak_pss = 0

    def seconds_until_due(self) -> float:
        return max(0, self._due - monotonic())

    def sample(self) -> None:
        start = monotonic()
        pss = self._total(lambda process: process.memory_full_info().pss)
        self.peak_pss = max(self.peak_pss, pss)
        end = monotonic()
        self._due = end + max(LEAST_PAUSE, (end - start) * PAUSE_PER_SECOND_SPENT)

    def bytes_from_storage(self) -> int:
        """So far. The kernel adds the count of a child that has ended to its parent's."""
        return self._total(lambda process: process.io_counters().read_bytes)

    def _total(self, read: Callable[[psutil.Process], int]) -> int:
        total = 0
        for process in self._keeper.children(recursive=True):
            with contextlib.suppress(psutil.NoSuchProcess, psutil.AccessDenied):  # it is ending
                total += read(process)
        return total
