"""Watches a worker's whole process tree from outside it."""

from __future__ import annotations

import contextlib
import os
from time import monotonic, thread_time
from typing import Callable, TypeVar

import psutil

from loaderkit.measure.record import Activity
from loaderkit.system.cgroups import Cgroups

#: Reading PSS walks page tables, so the pause after a reading grows with what it cost.
PAUSE_PER_SECOND_SPENT = 200
LEAST_PAUSE = 0.1
#: The most points in a series, and the most processes that get one.
MOST_POINTS = 400

Value = TypeVar("Value")


class Series:
    """Points spread evenly over a run of any length."""

    def __init__(self) -> None:
        self.points: list[list[float]] = []
        self._offered, self._stride = 0, 1

    def offer(self, moment: float, value: float) -> None:
        if not self._offered % self._stride:
            self.points.append([moment, value])
        self._offered += 1
        if len(self.points) > MOST_POINTS:
            del self.points[1::2]
            self._stride *= 2


class Monitor:
    def __init__(self, keeper_pid: int) -> None:
        self._keeper = psutil.Process(keeper_pid)
        self._processes: list[psutil.Process] = []
        self._start = monotonic()
        probes = (self._read_pss, self._read_threads, self._read_private_memory)
        self._due = dict.fromkeys(probes, self._start + LEAST_PAUSE)
        self._private = Series()
        #: By thread: seconds running or ready to run, and involuntary switches.
        self._threads: dict[str, tuple[float, int]] = {}
        self._widest = (0, 0)
        self.memory: dict[int, Series] = {}
        self.peak_pss = 0

    def seconds_until_due(self) -> float:
        return max(0, min(self._due.values()) - monotonic())

    def sample(self, everything: bool) -> None:
        for probe, due in self._due.items():
            if everything or due <= monotonic():
                spent = thread_time()
                probe()
                spent = thread_time() - spent
                self._due[probe] = monotonic() + max(LEAST_PAUSE, spent * PAUSE_PER_SECOND_SPENT)

    def bytes_from_storage(self) -> int:
        """So far. The kernel adds the count of a child that has ended to its parent's."""
        self._find_processes()
        return sum(self._each(lambda process: process.io_counters().read_bytes).values())

    def counters(self) -> list[float]:
        """The starting point for `activity`."""
        self._read_threads()
        trees = self._each(lambda process: sum(process.cpu_times()[:4]))  # with ended children
        io = self._each(lambda process: process.io_counters()).values()
        times = psutil.cpu_times(percpu=True)
        ours = [times[core] for core in os.sched_getaffinity(0) if core < len(times)]
        return [
            monotonic(),
            sum(seconds for seconds, _ in self._threads.values()),
            sum(switches for _, switches in self._threads.values()),
            Cgroups().throttled_seconds(),
            sum(trees.values()) + sum(os.times()[:2]),
            sum(core.user + core.nice + core.system + core.steal for core in ours),
            sum(each.read_chars - each.write_chars for each in io),
            sum(each.read_bytes for each in io),
        ]

    def pids(self) -> list[int]:
        self._find_processes()
        return [process.pid for process in self._processes]

    def mapped_files(self) -> set[str]:
        self._find_processes()
        maps = self._each(lambda process: process.memory_maps()).values()
        return {region.path for regions in maps for region in regions}

    def activity(self, before: list[float], after: list[float], steady_from: float) -> Activity:
        changes = (b - a for a, b in zip(before, after))
        seconds, runnable, switches, throttled, own, busy, files, storage = changes
        quarters: list[list[float]] = [[], [], [], []]
        for moment, size in self._private.points:
            if steady_from <= moment < after[0]:
                quarters[int(4 * (moment - steady_from) / (after[0] - steady_from))].append(size)
        return Activity(
            seconds=seconds,
            runnable_threads=runnable / seconds,
            involuntary_switches=int(switches),
            throttled_seconds=throttled,
            own_cpu=own,
            all_cpu=busy,
            cores=len(os.sched_getaffinity(0)),
            machine_cores=os.cpu_count() or 1,
            processes=self._widest[0],
            cores_covered=self._widest[1],
            memory_floors=[int(min(sizes)) for sizes in quarters] if all(quarters) else [],
            read_from_files=max(0, int(files)),
            read_from_storage=max(0, int(storage)),
        )

    def _find_processes(self) -> None:
        with contextlib.suppress(psutil.NoSuchProcess):
            self._processes = self._keeper.children(recursive=True)

    def _read_pss(self) -> None:
        self._find_processes()
        sizes = self._each(lambda process: process.memory_full_info().pss)
        self.peak_pss = max(self.peak_pss, sum(sizes.values()))
        for pid, size in sizes.items():
            if pid in self.memory or len(self.memory) < MOST_POINTS:
                moment = round(monotonic() - self._start, 2)
                self.memory.setdefault(pid, Series()).offer(moment, size)

    def _read_private_memory(self) -> None:
        """Far cheaper than PSS, so it can be read often enough to see a trend."""
        sizes = self._each(lambda process: process.memory_info()).values()
        self._private.offer(monotonic(), sum(size.rss - size.shared for size in sizes))

    def _read_threads(self) -> None:
        self._find_processes()
        affinities = self._each(lambda process: process.cpu_affinity()).values()
        covered = len({core for cores in affinities for core in cores})
        self._widest = max(self._widest, (len(affinities), covered))
        for pid, threads in self._each(lambda p: os.listdir(f"/proc/{p.pid}/task")).items():
            for thread in threads:
                with contextlib.suppress(OSError):  # it has ended
                    self._threads[thread] = _scheduling(f"/proc/{pid}/task/{thread}")

    def _each(self, read: Callable[[psutil.Process], Value]) -> dict[int, Value]:
        values = {}
        for process in self._processes:
            with contextlib.suppress(psutil.Error, OSError):  # it is ending
                values[process.pid] = read(process)
        return values


def _scheduling(task: str) -> tuple[float, int]:
    with open(f"{task}/schedstat", "rb") as schedstat, open(f"{task}/status", "rb") as status:
        running, ready, _ = map(int, schedstat.read().split())
        switches = status.read().partition(b"nonvoluntary_ctxt_switches:")[2].split()[0]
    return (running + ready) / 1e9, int(switches)
