"""Reads whole files into memory that is reused."""

from __future__ import annotations

import mmap
import os
from pathlib import Path
from typing import Any


class Buffer:
    def __init__(self) -> None:
        self._bytes: Any = None

    def read(self, path: Path, most: int | None = None, start: int = 0) -> Any:
        """The file's bytes, or `most` of them from `start`. They are valid until the next read."""
        descriptor = os.open(path, os.O_RDONLY)
        try:
            size = os.fstat(descriptor).st_size - start
            size = size if most is None else min(size, most)
            if self._bytes is None or len(self._bytes) < size:
                self._bytes = _page_aligned(size + size // 8)
            # One page first starts the kernel's read-ahead. A single large read does not, and was
            # three times slower from storage.
            done, end = 0, min(size, mmap.PAGESIZE)
            while done < size:
                count = os.preadv(descriptor, [self._bytes[done:end]], start + done)
                if not count:
                    break
                done, end = done + count, size
            return self._bytes[:done]
        finally:
            os.close(descriptor)


def _page_aligned(size: int) -> Any:
    """malloc puts a large buffer just past a page boundary, and on AMD Zen the kernel's copy into
    such a one is three times slower."""
    import numpy as np

    spare = np.empty(size + mmap.PAGESIZE, np.uint8)
    return spare[-spare.ctypes.data % mmap.PAGESIZE :][:size]
