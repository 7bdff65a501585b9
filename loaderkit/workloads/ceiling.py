"""What the machine can do with no loader in the way."""

from __future__ import annotations

import math
import os
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Iterator

from loaderkit.errors import LoaderkitError
from loaderkit.system.cgroups import usable_cores
from loaderkit.system.threads import limited_to
from loaderkit.workloads.base import Batch, Files, Share, Source, Workload
from loaderkit.workloads.buffers import Buffer
from loaderkit.workloads.npy import files
from loaderkit.workloads.parameters import parameter

COPY_BYTES = 2**26  # for each thread; more than a processor's cache
MOST_THREADS = 16
MATRIX_SIDE = 1024
READ_THREADS = 4
MOST_FILES = 2000
READ_BYTES = 2**23


@dataclass(frozen=True)
class Ceiling(Workload):
    """How fast can this machine copy memory, read its storage and multiply matrices?"""

    name = "ceiling"
    unit = "bytes"
    seconds = 0.4

    resource: str = parameter("copy", "matmul counts FLOP", ("copy", "storage", "matmul"))
    data: str = parameter("generated", "files to read", ("generated",), text="FOLDER")
    megabytes: int = parameter(250, "of those files", numbers=(1, 10**6))
    epochs: int = parameter(5, "cold passes over them", numbers=(2, 1000))

    def check(self) -> None:
        if self.resource == "matmul":
            object.__setattr__(self, "unit", "FLOP")

    def requires(self) -> list[str]:
        return ["numpy"]

    def variables(self) -> dict[str, str | None]:
        return {**limited_to(_cores())}

    def prepare(self, share: Share) -> Files | None:
        return Files(self._paths(), self.epochs, "cold") if self.resource == "storage" else None

    def setup(self, share: Share) -> Source:
        if self.resource == "storage":
            return _read(self._paths())
        return _copy() if self.resource == "copy" else _multiply()

    def _paths(self) -> list[Path]:
        folder = files.generate("fhd", self.megabytes) if self.data == "generated" else self.data
        paths: list[Path] = []
        size = 0
        for parent, _, names in os.walk(folder):
            for path in (Path(parent, name) for name in sorted(names)):
                if size >= self.megabytes * 10**6 or (size and len(paths) >= MOST_FILES):
                    return paths
                if path.is_file() and os.access(path, os.R_OK):
                    paths.append(path)
                    size += path.stat().st_size
        if not size:
            raise LoaderkitError(f"{folder} has no files to read")
        return paths


def _cores() -> int:
    return math.ceil(usable_cores())


def _copy() -> Source:
    import numpy as np

    threads = min(_cores(), MOST_THREADS)
    sources, targets = np.ones((2, threads, COPY_BYTES), np.uint8)
    pool = ThreadPoolExecutor(threads)

    def batches() -> Iterator[Batch]:
        while True:
            list(pool.map(np.copyto, targets, sources))
            yield sources.nbytes, sources.nbytes, targets

    return Source(batches)


def _multiply() -> Source:
    import numpy as np

    left, right, product = np.ones((3, MATRIX_SIDE, MATRIX_SIDE), np.float32)

    def batches() -> Iterator[Batch]:
        while True:
            yield 2 * MATRIX_SIDE**3, 0, np.matmul(left, right, out=product)

    return Source(batches)


def _read(paths: list[Path]) -> Source:
    own = threading.local()
    pool = ThreadPoolExecutor(READ_THREADS, initializer=lambda: setattr(own, "buffer", Buffer()))

    def read(path: Path) -> Batch:
        starts = range(0, path.stat().st_size, READ_BYTES)
        size = sum(len(own.buffer.read(path, READ_BYTES, start)) for start in starts)
        return size, size, None

    return Source(lambda: pool.map(read, paths))
