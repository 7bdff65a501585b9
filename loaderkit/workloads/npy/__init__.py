"""Shuffled epochs over pairs of .npy files."""

from __future__ import annotations

import itertools
import random
from dataclasses import dataclass
from pathlib import Path
from typing import Iterator

from loaderkit.workloads.base import Batch, Files, Source, Workload
from loaderkit.workloads.npy import files, readers
from loaderkit.workloads.parameters import parameter


@dataclass(frozen=True)
class Npy(Workload):
    """How fast should .npy files be read, and is it only the page cache?"""

    name = "npy"
    unit = "samples"

    reader: str = parameter("numpy", "np.load, alone or under a DataLoader", ("numpy", "torch"))
    cache: str = parameter(
        "warm", "evicted every epoch, read ahead, or evicted once", ("cold", "warm", "natural")
    )
    workers: int = parameter(2, "the torch reader's processes", numbers=(0, 256))
    batch_size: int = parameter(4, "pairs in a batch", numbers=(1, 2**16))
    epochs: int = parameter(5, "the first is reported apart", numbers=(2, 1000))
    data: str = parameter(
        "generated", "holds NAME.image.npy and NAME.label.npy", ("generated",), text="FOLDER"
    )
    resolution: str = parameter("fhd", "of generated images", tuple(files.RESOLUTIONS))
    megabytes: int = parameter(500, "size of the generated set", numbers=(1, 10**7))

    def requires(self) -> list[str]:
        return ["numpy", self.reader]

    def prepare(self) -> Files:
        paths = [path for pair in files.find_pairs(self._folder()) for path in pair]
        for path in paths:
            files.check(path)
        return Files(paths, self.epochs, self.cache)

    def setup(self) -> Source:
        pairs = files.find_pairs(self._folder())
        if self.reader == "torch":
            read = readers.with_torch(pairs, self.workers)
        else:
            read = readers.with_numpy(pairs)
        epochs = itertools.count()

        def batches() -> Iterator[Batch]:
            order = list(range(len(pairs)))
            random.Random(next(epochs)).shuffle(order)
            starts = range(0, len(order), self.batch_size)
            for samples in read([order[start : start + self.batch_size] for start in starts]):
                nbytes = sum(image.nbytes + label.nbytes for image, label in samples)
                yield len(samples), nbytes, samples

        return Source(batches)

    def _folder(self) -> Path:
        if self.data == "generated":
            return files.generate(self.resolution, self.megabytes)
        return Path(self.data)
