"""Three ways to compute the same batches, in the same order, in worker processes."""

from __future__ import annotations

import contextlib
import functools
import itertools
import json
import multiprocessing
import os
from collections import deque
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Iterator

from loaderkit.system import threads
from loaderkit.workloads.overcommit import audio

#: Batches in flight for each worker.
QUEUED = 2


@dataclass(frozen=True)
class Plan:
    workers: int
    #: None leaves each worker what it inherits.
    threads: int | None
    variables: dict[str, str]
    library: str
    batch_size: int
    #: Where each worker describes its threads.
    reports: str

    def sample(self, index: int) -> Any:
        features = audio.features(index, self.library)
        _describe_once(self.reports)  # only now have the libraries started their pools
        return features

    def batch(self, number: int) -> Any:
        import numpy as np

        first = number * self.batch_size
        return np.stack([self.sample(index) for index in range(first, first + self.batch_size)])

    def worker_variables(self) -> dict[str, str]:
        return {**(threads.limited_to(self.threads) if self.threads else {}), **self.variables}

    def described_workers(self) -> list[dict[str, Any]]:
        return [json.loads(path.read_text()) for path in sorted(Path(self.reports).glob("*.json"))]


def with_processes(plan: Plan) -> Iterator[Any]:
    spawn = multiprocessing.get_context("spawn")
    with _inherited(plan.worker_variables()):
        together = (plan, spawn.Barrier(plan.workers))
        pool = ProcessPoolExecutor(plan.workers, spawn, _start_together, together)
        futures = (pool.submit(plan.batch, number) for number in itertools.count())
        pending = deque(itertools.islice(futures, QUEUED * plan.workers))
    for future in futures:
        pending.append(future)
        yield pending.popleft().result()


def with_torch(plan: Plan) -> Iterator[Any]:
    from torch.utils.data import DataLoader

    # Variables are read at import, so only a spawned worker can have its own.
    context = "spawn" if plan.variables else "fork"
    loader = DataLoader(
        _Samples(plan),
        batch_size=plan.batch_size,
        num_workers=plan.workers,
        multiprocessing_context=context,
        worker_init_fn=functools.partial(_limit_threads, plan.threads),
    )
    with _inherited(plan.worker_variables()):
        batches = iter(loader)
    return (batch.numpy() for batch in batches)


def with_returnn(plan: Plan) -> Iterator[Any]:
    import numpy as np
    from returnn.datasets import init_dataset

    count = 5040 * plan.batch_size
    config = {
        "class": "MultiProcDataset",
        "num_workers": plan.workers,
        "buffer_size": QUEUED * plan.batch_size,
        "dataset": {
            "class": "PostprocessingDataset",
            "dataset": {
                "class": "StaticDataset",
                "data": [{"data": np.zeros((1, 1), "f")}] * count,
            },
            "map_seq": functools.partial(_postprocess, plan),
            "map_outputs": {"data": {"shape": (None, audio.MELS), "dtype": "float32"}},
        },
    }
    with _inherited(plan.worker_variables()):
        dataset = init_dataset(config)

    def sample(index: int) -> Any:
        dataset.load_seqs(index, index + 1)
        return dataset.get_data(index, "data")

    for epoch in itertools.count(1):
        dataset.init_seq_order(epoch)
        for first in range(0, count, plan.batch_size):
            yield np.stack([sample(index) for index in range(first, first + plan.batch_size)])


class _Samples:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan

    def __len__(self) -> int:
        return 10**9 * self._plan.batch_size

    def __getitem__(self, index: int) -> Any:
        return self._plan.sample(index)


def _start_together(plan: Plan, barrier: Any) -> None:
    """Otherwise the first worker would be timed alone while the others are still importing."""
    plan.sample(0)
    barrier.wait()


def _postprocess(plan: Plan, sequence: Any, **_: object) -> Any:
    from returnn.tensor import Tensor, TensorDict

    features = plan.sample(int(str(sequence["seq_tag"].raw_tensor).rpartition("-")[2]))
    tensor = Tensor("data", shape=(None, audio.MELS), dtype="float32", batch_dim_axis=None)
    tensor.raw_tensor = features
    return TensorDict({"data": tensor})


def _limit_threads(count: int | None, _: int) -> None:
    """A forked worker has read its variables already."""
    if count:
        import numpy  # noqa: F401  (its pool must be loaded to be limited)
        import torch
        from threadpoolctl import threadpool_limits

        torch.set_num_threads(count)
        threadpool_limits(count)


@functools.lru_cache(maxsize=1)
def _describe_once(folder: str) -> None:
    description = {"threads": len(os.listdir("/proc/self/task")), "pools": threads.pools()}
    partial = Path(folder, str(os.getpid()))
    partial.write_text(json.dumps(description))
    partial.rename(f"{partial}.json")


@contextlib.contextmanager
def _inherited(variables: dict[str, str]) -> Iterator[None]:
    """Sets variables for the processes that are started inside the block, and for them alone."""
    before = dict(os.environ)
    os.environ.update(variables)
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(before)
