"""Locks that last until the process ends, however it ends."""

from __future__ import annotations

import contextlib
import platform
from pathlib import Path
from typing import Callable, Iterator

from filelock import BaseFileLock, FileLock, Timeout

from loaderkit.workloads.datasets import cache_dir

# A lock is released when its object is collected.
_held: list[BaseFileLock] = []


def try_hold(path: Path, timeout: float = 0) -> bool:
    path.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(path)
    try:
        lock.acquire(timeout=timeout)
    except Timeout:
        return False
    _held.append(lock)
    return True


def hold(path: Path, tell: Callable[[str], None]) -> None:
    if not try_hold(path):
        tell("Waiting for another loaderkit or asv run to finish")
        try_hold(path, timeout=-1)


def hold_machine(tell: Callable[[str], None]) -> None:
    """Two runs at once would each measure the other's load."""
    hold(cache_dir() / f"{platform.node()}.lock", tell)  # a cluster's nodes share the cache


@contextlib.contextmanager
def machine(tell: Callable[[str], None]) -> Iterator[None]:
    """The same, for a program that goes on afterwards."""
    hold_machine(tell)
    try:
        yield
    finally:
        _held.pop().release()
