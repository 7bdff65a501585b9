"""The limits of our cgroup and of each one above it, under cgroup v2 or v1."""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Iterator


@dataclass(frozen=True)
class Cgroups:
    memberships: Path = Path("/proc/self/cgroup")
    root: Path = Path("/sys/fs/cgroup")

    def core_quotas(self) -> list[float]:
        files = [
            *self._read("cpu", "cpu.max"),
            *self._read("cpu", "cpu.cfs_quota_us", "cpu.cfs_period_us"),
        ]
        return [int(quota) / int(period) for quota, period in files if quota.isdigit()]

    def memory_limits(self) -> list[int]:
        files = [
            *self._read("memory", "memory.max"),
            *self._read("memory", "memory.limit_in_bytes"),
        ]
        return [int(limit) for (limit,) in files if limit.isdigit()]

    def throttled_seconds(self) -> float:
        """For how long a CPU quota has held us back so far."""
        per_second = {"throttled_usec": 1e6, "throttled_time": 1e9}
        return sum(
            int(value) / per_second[name]
            for words in self._read("cpu", "cpu.stat")
            for name, value in zip(words[::2], words[1::2])
            if name in per_second
        )

    def _read(self, controller: str, *names: str) -> Iterator[list[str]]:
        for line in self.memberships.read_text().splitlines():
            _, controllers, group = line.split(":", 2)
            if controllers and controller not in controllers.split(","):
                continue
            mount, own = self.root / controller if controllers else self.root, Path(group[1:])
            for folder in (mount / level for level in (own, *own.parents)):
                if (folder / names[0]).exists():
                    yield " ".join((folder / name).read_text() for name in names).split()


def usable_cores() -> float:
    """The lesser of the CPU affinity and the cgroup's quota."""
    return min([len(os.sched_getaffinity(0)), *Cgroups().core_quotas()])
