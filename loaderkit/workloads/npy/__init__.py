"""Shuffled epochs over pairs of .npy files."""

from __future__ import annotations

import itertools
import random
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Iterator

from loaderkit.errors import LoaderkitError
from loaderkit.system import room
from loaderkit.workloads.base import Batch, Files, Share, Source, Workload
from loaderkit.workloads.npy import dali, files, headers, readers, threaded
from loaderkit.workloads.parameters import parameter

GDS_CHUNK_SIZES = [2**power for power in range(12, 25)]


@dataclass(frozen=True)
class Npy(Workload):
    """How fast should .npy files be read, and is it only the page cache?"""

    name = "npy"
    unit = "samples"
    divisible = True

    reader: str = parameter("numpy", "threaded is ours", ("numpy", "torch", "dali", "threaded"))
    cache: str = parameter(
        "warm", "evicted every epoch, read ahead, or evicted once", ("cold", "warm", "natural")
    )
    workers: int = parameter(2, "the torch reader's processes", numbers=(0, 256))
    threads: int = parameter(4, "of the dali and threaded readers", numbers=(1, 256))
    prefetch: int = parameter(2, "batches that those two read ahead", numbers=(1, 64))
    io: str = parameter("mmap", "how DALI reads on the CPU", ("mmap", "read", "direct"))
    iterator: str = parameter("pipeline", "how DALI hands batches over", ("pipeline", "torch"))
    device: str = parameter("cpu", "gpu is DALI's cuFile reader", ("cpu", "gpu"))
    gds_chunk_size: str = parameter(
        "default", "a power of two from 4096 to 16M", ("default",), text="SIZE"
    )
    batch_size: int = parameter(4, "pairs in a batch", numbers=(1, 2**16))
    shuffle: bool = parameter(True, "a new order every epoch")
    epochs: int = parameter(5, "the first is reported apart", numbers=(2, 1000))
    data: str = parameter(
        "generated", "holds NAME.image.npy and NAME.label.npy", ("generated",), text="FOLDER"
    )
    resolution: str = parameter("fhd", "of generated images", tuple(files.RESOLUTIONS))
    megabytes: int = parameter(500, "size of the generated set", numbers=(1, 10**7))

    def check(self) -> None:
        if self.gds_chunk_size != "default" and self._chunk_bytes() not in GDS_CHUNK_SIZES:
            raise LoaderkitError(
                f"gds_chunk_size={self.gds_chunk_size} is not a power of two from 4096 to 16M"
            )
        if self.gds_chunk_size != "default" and self.device != "gpu":
            raise LoaderkitError("gds_chunk_size needs device=gpu")
        if self.device == "gpu" and self.reader != "dali":
            raise LoaderkitError("device=gpu needs reader=dali")
        if self.device == "gpu" and self.io != "mmap":
            raise LoaderkitError(f"io={self.io} applies to device=cpu; the GPU reader uses cuFile")

    def requires(self) -> list[str]:
        if self.reader == "dali":
            return ["numpy", "nvidia.dali", *(["torch"] if self.iterator == "torch" else [])]
        return ["numpy", *(["torch"] if self.reader == "torch" else [])]

    def variables(self) -> dict[str, str | None]:
        size = None if self.gds_chunk_size == "default" else str(self._chunk_bytes())
        return {"DALI_GDS_CHUNK_SIZE": size}

    def prepare(self, share: Share) -> Files:
        if self.device == "gpu":
            dali.count_gpus()
        # O_DIRECT and GDS pass the page cache by: there is no warm state to expect or to check.
        bypasses = self.reader == "dali" and (self.io == "direct" or self.device == "gpu")
        cache = "bypassed" if bypasses and self.cache == "warm" else self.cache
        if self.data == "generated":
            count, size = files.generated_size(self.resolution, self.megabytes)
            self._require_room(count, size, count * size, cache, share)
        pairs = files.find_pairs(self._folder())
        halves = [[(path, headers.read(path)) for path in half] for half in zip(*pairs)]
        sizes = [image.nbytes + label.nbytes for (_, image), (_, label) in zip(*halves)]
        self._require_room(len(pairs), max(sizes), sum(sizes), cache, share)
        if self.reader == "dali":
            for half in halves:
                dali.check(half, self._dali_options())
        return Files([path for pair in pairs for path in pair], self.epochs, cache)

    def setup(self, share: Share) -> Source:
        pairs = files.find_pairs(self._folder())
        epochs = itertools.count()

        def next_order() -> list[int]:
            order = list(range(len(pairs)))
            if self.shuffle:
                random.Random(next(epochs)).shuffle(order)
            return order

        def shard(order: list[int]) -> list[list[int]]:
            first, end = (len(order) * (share.rank + side) // share.ranks for side in (0, 1))
            starts = range(first, end, self.batch_size)
            return [order[start : min(end, start + self.batch_size)] for start in starts]

        if self.reader == "dali":
            reader = dali.Reader(
                lambda: [pairs[index] for index in next_order()], self._dali_options(), share
            )
            sizes = [len(batch) for batch in shard(list(range(len(pairs))))]
            return Source(lambda: _counted(reader.read(sizes)), reader.facts, forget=reader.forget)
        if self.reader == "threaded":
            read = threaded.with_threads(pairs, self.threads, self.prefetch)
        elif self.reader == "torch":
            read = readers.with_torch(pairs, self.workers)
        else:
            read = readers.with_numpy(pairs)
        return Source(lambda: _counted(read(shard(next_order()))))

    def _require_room(self, count: int, largest: int, total: int, cache: str, share: Share) -> None:
        if count < share.ranks:
            raise LoaderkitError(f"{count} pairs cannot be divided over {share.ranks} ranks")
        # DALI pads a batch to its full size.
        batch = largest * (
            self.batch_size if self.reader == "dali" else min(self.batch_size, count)
        )
        queued = {"numpy": 0, "torch": 2 * self.workers}.get(self.reader, self.prefetch)
        held = batch * share.neighbours
        room.require(
            "lower batch_size, workers, prefetch or megabytes",
            batches=held * (queued + 2),
            cached=total if cache == "warm" else 0,
            shared=held * (queued + 1) if self.reader == "torch" and self.workers else 0,
        )

    def _folder(self) -> Path:
        if self.data == "generated":
            return files.generate(self.resolution, self.megabytes)
        return Path(self.data)

    def _chunk_bytes(self) -> int | None:
        size = re.fullmatch(r"(\d{1,9})([km]?)", self.gds_chunk_size.lower())
        return int(size.group(1)) * {"": 1, "k": 2**10, "m": 2**20}[size.group(2)] if size else None

    def _dali_options(self) -> dali.Options:
        return dali.Options(*(getattr(self, name) for name in dali.Options._fields))


def _counted(batches: Iterator[list[Any]]) -> Iterator[Batch]:
    for samples in batches:
        yield len(samples), sum(image.nbytes + label.nbytes for image, label in samples), samples
