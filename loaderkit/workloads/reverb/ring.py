"""The ceiling: the same transitions in a numpy ring buffer, with no server."""

from __future__ import annotations

import itertools
from typing import Any, Callable, Iterator

from loaderkit.workloads.base import Batch
from loaderkit.workloads.reverb import tables


def sample(count: int, batch_size: int) -> Callable[[], Iterator[Batch]]:
    import numpy as np

    ring = _filled(count)
    random = np.random.default_rng(0)

    def batches() -> Iterator[Batch]:
        while True:
            slots = random.integers(count, size=batch_size)
            data = {column: values.take(slots, axis=0) for column, values in ring.items()}
            yield batch_size, batch_size * tables.TRANSITION_BYTES, data

    return batches


def insert(count: int, batch_size: int) -> Callable[[], Iterator[Batch]]:
    ring = _filled(count)
    # One step at a time, as an actor hands them over.
    steps = enumerate(itertools.cycle(tables.steps("columns", count)), start=count)

    def batches() -> Iterator[Batch]:
        while True:
            for position, step in itertools.islice(steps, batch_size):
                for column, value in step.items():
                    ring[column][position % tables.SLOTS] = value
            yield batch_size, batch_size * tables.TRANSITION_BYTES, ring

    return batches


def _filled(count: int) -> dict[str, Any]:
    import numpy as np

    ring = {}
    for column, values in tables.split(tables.transitions(count)).items():
        ring[column] = np.zeros((tables.SLOTS, *values.shape[1:]), values.dtype)
        ring[column][:count] = values
    return ring
