"""torch's DataLoader over samples so small that only its own machinery is timed."""

from __future__ import annotations

import inspect
import itertools
from dataclasses import dataclass
from typing import Any, Iterator

from loaderkit.errors import Skipped
from loaderkit.workloads.base import Batch, Share, Source, Workload
from loaderkit.workloads.parameters import parameter

FEATURES = 8
SAMPLE_BYTES = 4 * FEATURES + 8
ENDLESS_EPOCH_SAMPLES = 10_000


@dataclass(frozen=True)
class DataLoader(Workload):
    """Did torch's DataLoader get slower?"""

    name = "dataloader"
    unit = "samples"

    workers: int = parameter(0, "worker processes", numbers=(0, 256))
    batch_size: int = parameter(64, "samples in a batch", numbers=(1, 2**16))
    start_method: str = parameter("fork", "how workers start", ("fork", "spawn", "forkserver"))
    persistent: bool = parameter(False, "keep the workers between epochs")
    epoch_size: Any = parameter("endless", "samples in an epoch", ("endless",), (1, 10**7))

    def requires(self) -> list[str]:
        return ["torch"]

    def stride(self) -> int:
        # Whole epochs, so that each block pays for as many start-ups as it should.
        return 1 if self.epoch_size == "endless" else -(-self.epoch_size // self.batch_size)

    def setup(self, share: Share) -> Source:
        import torch
        from torch.utils import data

        class EndlessSampler(data.RandomSampler):
            def __iter__(self) -> Iterator[int]:
                passes = itertools.repeat(data.RandomSampler(dataset))
                return itertools.chain.from_iterable(passes)

        options: dict[str, Any] = {"num_workers": self.workers, "batch_size": self.batch_size}
        if self.workers:
            options["multiprocessing_context"] = self.start_method
        if self.persistent:
            if not self.workers:
                raise Skipped("there are no workers to keep with workers=0")
            if "persistent_workers" not in inspect.signature(data.DataLoader.__init__).parameters:
                raise Skipped("persistent workers need torch 1.7 or later")
            options["persistent_workers"] = True

        endless = self.epoch_size == "endless"
        size = ENDLESS_EPOCH_SAMPLES if endless else self.epoch_size
        torch.manual_seed(0)
        dataset = data.TensorDataset(torch.rand(size, FEATURES), torch.arange(size))
        sampler = (EndlessSampler if endless else data.RandomSampler)(dataset)
        loader = data.DataLoader(dataset, sampler=sampler, **options)

        def batches() -> Iterator[Batch]:
            while True:
                for batch in loader:
                    count = batch[1].shape[0]
                    yield count, count * SAMPLE_BYTES, batch

        return Source(batches)
