"""Audio features computed in worker processes, each with thread pools of its own."""

from __future__ import annotations

import tempfile
from dataclasses import dataclass
from typing import Any, Callable, Iterator

from loaderkit.system import room
from loaderkit.workloads.base import Batch, Share, Source, Workload
from loaderkit.workloads.overcommit import audio, pools
from loaderkit.workloads.parameters import parameter

POOLS = {"process": pools.with_processes, "torch": pools.with_torch, "returnn": pools.with_returnn}
HIDDEN_UNITS = 256
LEARNING_RATE = 0.01
#: Generous allowances for a worker that has imported its library, and for a sample.
WORKER_BYTES = {"numpy": 10**8, "torch": 3 * 10**8}
SAMPLE_BYTES = 4 * 10**5


@dataclass(frozen=True)
class Overcommit(Workload):
    """How many workers and threads? Does it hurt when each inherits OMP_NUM_THREADS?"""

    name = "overcommit"
    unit = "samples"

    workers: int = parameter(2, "worker processes", numbers=(1, 256))
    threads: Any = parameter(1, "in each worker's pools", ("inherit",), (1, 1024))
    library: str = parameter("numpy", "computes the features", ("numpy", "torch"))
    pool: str = parameter("process", "runs the workers", tuple(POOLS))
    consumer: str = parameter("none", "train takes a real step on each batch", ("none", "train"))
    batch_size: int = parameter(4, "clips in a batch", numbers=(1, 256))
    worker_variables: str = parameter(
        "none", "for the workers alone, as 'A=1 B=2'", ("none",), text="VARIABLES"
    )

    def requires(self) -> list[str]:
        pool = {"process": [], "torch": ["torch", "threadpoolctl"], "returnn": ["returnn"]}
        train = ["torch"] if self.consumer == "train" else []
        return ["numpy", self.library, *pool[self.pool], *train]

    def stride(self) -> int:
        return self.workers

    def setting(self) -> str:
        variables = " ".join(f"{k}={v}" for k, v in self._plan("").worker_variables().items())
        if self.pool != "torch":
            count = "num_workers" if self.pool == "returnn" else "max_workers"
            return f"{count}={self.workers}" + (variables and f", spawned with {variables}")
        limits = f"threadpool_limits({self.threads}) and torch.set_num_threads({self.threads})"
        parts = [f"num_workers={self.workers}"]
        parts += [] if self.threads == "inherit" else [f"{limits} in worker_init_fn"]
        parts += [] if self.worker_variables == "none" else [f"spawned with {variables}"]
        return ", ".join(parts)

    def prepare(self, share: Share) -> None:
        queued = (pools.QUEUED * self.workers + 1) * self.batch_size * SAMPLE_BYTES
        room.require(
            "lower workers or batch_size",
            batches=self.workers * WORKER_BYTES[self.library] + queued,
            shared=queued if self.pool == "torch" else 0,
        )

    def setup(self, share: Share) -> Source:
        # Loaded now, these are not part of the first batch, and the main process's pools cannot
        # take the workers' variables for their own.
        import numpy  # noqa: F401

        if self.consumer == "train" or self.pool == "torch":
            import torch  # noqa: F401
        if self.pool == "returnn":
            import returnn.datasets  # noqa: F401

        plan = self._plan(tempfile.mkdtemp())
        step = _training_step() if self.consumer == "train" else None

        def batches() -> Iterator[Batch]:
            for batch in POOLS[self.pool](plan):
                yield len(batch), batch.nbytes, batch

        return Source(batches, lambda: {"workers": plan.described_workers()}, step=step)

    def _plan(self, reports: str) -> pools.Plan:
        pairs = (word.partition("=") for word in self.worker_variables.split() if "=" in word)
        variables = {name: value for name, _, value in pairs}
        threads = None if self.threads == "inherit" else self.threads
        return pools.Plan(self.workers, threads, variables, self.library, self.batch_size, reports)


def _training_step() -> Callable[[Any], float]:
    """A small network learns to predict the next frame."""
    import torch

    torch.manual_seed(0)
    model = torch.nn.Sequential(
        torch.nn.Linear(audio.MELS, HIDDEN_UNITS),
        torch.nn.ReLU(),
        torch.nn.Linear(HIDDEN_UNITS, audio.MELS),
    )

    def step(batch: Any) -> float:
        frames = torch.from_numpy(batch)
        loss = torch.nn.functional.mse_loss(model(frames[:, :-1]), frames[:, 1:])
        model.zero_grad()
        loss.backward()
        with torch.no_grad():  # torch.optim would add seconds of imports to every case
            for weight in model.parameters():
                weight -= LEARNING_RATE * weight.grad
        return float(loss.item())

    return step
