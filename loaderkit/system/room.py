"""Refuses a case that would not fit, before anything is generated or started."""

from __future__ import annotations

import os
import shutil

from loaderkit.errors import TooLarge
from loaderkit.system.cgroups import Cgroups

#: The kernel and the frameworks need the rest.
USABLE_SHARE = 0.85


def require(remedy: str, batches: int, cached: int = 0, shared: int = 0) -> None:
    """Bytes of batches in flight, of files that must stay cached, and of shared memory."""
    ram = min(
        [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"), *Cgroups().memory_limits()]
    )
    if batches + cached > ram * USABLE_SHARE:
        files = f" and {gigabytes(cached)} to keep the files warm" if cached else ""
        natural = ", or use cache=natural" if batches < ram * USABLE_SHARE else ""
        raise TooLarge(
            f"the case needs {gigabytes(batches)} of RAM for batches in flight{files}, but "
            f"{gigabytes(ram * USABLE_SHARE)} of {gigabytes(ram)} is usable; {remedy}{natural}"
        )
    if shared and shared > shutil.disk_usage("/dev/shm").free:
        raise TooLarge(
            f"the workers need {gigabytes(shared)} of shared memory but /dev/shm has "
            f"{gigabytes(shutil.disk_usage('/dev/shm').free)} free; enlarge it, or {remedy}"
        )


def gigabytes(size: float) -> str:
    return f"{size / 1e9:,.2f} GB"
