"""Empties the page cache of a set of files, and checks that an epoch met the cache it claims."""

from __future__ import annotations

import mmap
import os

from loaderkit.errors import Skipped
from loaderkit.measure import hardware
from loaderkit.workloads.base import Files

COLD_AT_LEAST = 0.9
WARM_AT_MOST = 0.1


def starts_cold(files: Files, epoch: int) -> bool:
    return files.cache == "cold" or (files.cache == "natural" and epoch == 0)


def evict(files: Files) -> None:
    """Needs no privilege and changes no file. Mapped pages and tmpfs stay in memory."""
    for path in files.paths:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            if not os.fstatvfs(descriptor).f_flag & os.ST_RDONLY:
                os.fsync(descriptor)  # dirty pages cannot be dropped
            os.posix_fadvise(descriptor, 0, 0, os.POSIX_FADV_DONTNEED)
        finally:
            os.close(descriptor)


def stored_bytes(files: Files) -> int:
    """The kernel reads whole pages, and a file with several names only once."""
    sizes = {(stat.st_dev, stat.st_ino): stat.st_size for stat in map(os.stat, files.paths)}
    return sum(-(-size // mmap.PAGESIZE) * mmap.PAGESIZE for size in sizes.values())


def verify(files: Files, epoch: int, storage_share: float) -> None:
    seen = f"{storage_share:.0%} of epoch {epoch + 1} came from storage"
    if starts_cold(files, epoch) and storage_share < COLD_AT_LEAST:
        filesystem = hardware.filesystem(str(files.paths[0]))
        raise Skipped(
            f"could not evict the files from the page cache, so this is not a {files.cache} run: "
            f"only {seen} (filesystem: {filesystem})"
        )
    if files.cache == "warm" and storage_share > WARM_AT_MOST:
        raise Skipped(
            f"the files did not stay in the page cache, so this is not a warm run: {seen}; "
            "use cache=natural"
        )
