"""Our reader: positional reads on threads, into buffers that are reused.

A batch is valid until the next one is asked for.
"""

from __future__ import annotations

import functools
from collections import defaultdict
from pathlib import Path
from typing import Any, Callable, Iterator

from loaderkit.errors import LoaderkitError
from loaderkit.workloads.buffers import Buffer
from loaderkit.workloads.npy import headers
from loaderkit.workloads.npy.files import Pair
from loaderkit.workloads.npy.readers import Reader
from loaderkit.workloads.readahead import ReadAhead


def with_threads(pairs: list[Pair], threads: int, prefetch: int) -> Reader:
    import numpy as np

    ahead = ReadAhead(threads, prefetch)
    buffers: dict[tuple[int, int, int], Buffer] = defaultdict(Buffer)

    def load(path: Path, place: tuple[int, int, int]) -> Any:
        content = buffers[place].read(path)
        try:
            header = headers.parse(content, len(content))
        except ValueError as error:
            raise LoaderkitError(f"{path} is not a usable .npy file: {error}") from None
        return np.ndarray(header.shape, header.dtype, content, header.offset, order=header.order)

    def load_pair(slot: int, position: int, index: int) -> tuple[Any, ...]:
        return tuple(load(path, (slot, position, half)) for half, path in enumerate(pairs[index]))

    def tasks(slot: int, indices: list[int]) -> list[Callable[[], Any]]:
        return [functools.partial(load_pair, slot, *each) for each in enumerate(indices)]

    def read(batches: list[list[int]]) -> Iterator[list[Any]]:
        return (samples for _, samples in ahead.run(batches, tasks))

    return read
