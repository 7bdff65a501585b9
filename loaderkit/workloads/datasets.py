"""The cache of generated data sets."""

from __future__ import annotations

import fcntl
import os
import shutil
from pathlib import Path
from typing import Callable

from loaderkit.errors import TooLarge

#: Left free on the disk after generating.
SPARE_BYTES = 200 * 10**6


def cache_dir() -> Path:
    default = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "loaderkit")
    return Path(os.environ.get("LOADERKIT_CACHE") or default).absolute()


def generated(name: str, size: int, write: Callable[[Path], None]) -> Path:
    """The folder that `write` fills with about `size` bytes. It appears whole or not at all."""
    folder = cache_dir() / "data" / name
    folder.parent.mkdir(parents=True, exist_ok=True)
    with open(folder.parent / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.is_dir():
            _generate(folder, size, write)
    return folder


def _generate(folder: Path, size: int, write: Callable[[Path], None]) -> None:
    partial = folder.parent / "partial"
    shutil.rmtree(partial, ignore_errors=True)
    free = shutil.disk_usage(folder.parent).free
    if size + SPARE_BYTES > free:
        raise TooLarge(
            f"the data set needs {(size + SPARE_BYTES) / 1e9:,.1f} GB but the cache's disk has "
            f"{free / 1e9:,.1f} GB free; ask for less, or set LOADERKIT_CACHE to a larger disk"
        )
    partial.mkdir()
    try:
        write(partial)
        os.sync()  # or the write-back would run during the first measurement
        partial.rename(folder)
    finally:
        shutil.rmtree(partial, ignore_errors=True)
