"""Batches of consecutive dates from an anemoi store, as a weather model trains on."""

from __future__ import annotations

import itertools
import math
import os
import random
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Iterator

from loaderkit.errors import LoaderkitError, Skipped
from loaderkit.system import room
from loaderkit.system.cgroups import usable_cores
from loaderkit.workloads.base import Batch, Files, Share, Source, Workload
from loaderkit.workloads.parameters import parameter
from loaderkit.workloads.zarr import anemoi, generate, threaded
from loaderkit.workloads.zarr.store import Store, open_store

MOST_THREADS = 16


@dataclass(frozen=True)
class Zarr(Workload):
    """Will this weather-data loader starve my GPUs?"""

    name = "zarr"
    unit = "samples"
    divisible = True

    reader: str = parameter("anemoi", "threaded is ours", ("anemoi", "threaded"))
    workers: int = parameter(2, "the anemoi reader's processes", numbers=(0, 256))
    threads: Any = parameter("cores", "of the threaded reader", ("cores",), (1, 256))
    prefetch: int = parameter(2, "batches read ahead, by each worker or in all", numbers=(1, 64))
    batch_size: int = parameter(1, "samples in a batch", numbers=(1, 1024))
    rollout: int = parameter(1, "a sample is 2 + rollout dates", numbers=(0, 256))
    pin_memory: bool = parameter(False, "page-locked batches; needs a GPU")
    read_group: Any = parameter("all", "ranks that split a sample's cells", ("all",), (1, 10**5))
    cache: str = parameter(
        "warm", "evicted every epoch, read ahead, or evicted once", ("cold", "warm", "natural")
    )
    samples: int = parameter(12, "the most in an epoch; no two share a date", numbers=(1, 10**5))
    epochs: int = parameter(5, "the first is reported apart", numbers=(2, 1000))
    data: str = parameter("generated", "an anemoi store", ("generated",), text="FOLDER")
    resolution: str = parameter("o96", "of the generated store", tuple(generate.CELLS))
    fields: int = parameter(101, "its variables", numbers=(1, 1000))
    grid_chunks: int = parameter(1, "its chunks in a date", numbers=(1, 1024))
    compressor: str = parameter("lz4", "its codec, under Blosc", generate.COMPRESSORS)

    def requires(self) -> list[str]:
        torch = ["torch"] if self.reader == "anemoi" or self.pin_memory else []
        return ["zarr", *torch, *(["anemoi.datasets"] if self.reader == "anemoi" else [])]

    def prepare(self, share: Share) -> Files:
        if share.ranks % self._group_size(share):
            raise LoaderkitError(
                f"read_group={self.read_group} does not divide {share.ranks} ranks"
            )
        if self.data == "generated":
            cells = generate.CELLS[self.resolution]
            date, chunk = self.fields * cells * 4, self.fields * cells * 4 // self.grid_chunks
            stored = (
                self.samples * self._length() * date * (1 if self.compressor == "none" else 0.6)
            )
            self._require_room(date, chunk, int(stored), share)
        store = self._store()
        if self.reader == "threaded":
            threaded.check(store)
        self._cells(store, share)
        indices = {
            index
            for first in self._firsts(store, share)
            for index in store.covering(store.file_shape, self._dates(first), range(store.shape[3]))
        }
        paths = [path for path in map(store.file, sorted(indices)) if path.exists()]
        if not paths:
            raise LoaderkitError(f"{store.path} has no chunks for the dates that would be read")
        date, chunk = (_product(s) * store.itemsize for s in (store.shape[1:], store.chunks))
        self._require_room(date, chunk, sum(path.stat().st_size for path in paths), share)
        return Files(paths, self.epochs, self.cache)

    def setup(self, share: Share) -> Source:
        store = self._store()
        cells, firsts = self._cells(store, share), self._firsts(store, share)
        read = self._reader(store, cells, share)
        group, place = divmod(share.rank, self._group_size(share))
        groups = share.ranks // self._group_size(share)
        epochs = itertools.count()

        def batches() -> Iterator[Batch]:
            own = random.Random(next(epochs)).sample(firsts, len(firsts))[group::groups]
            starts = range(0, len(own), self.batch_size)
            for batch in read([own[start : start + self.batch_size] for start in starts]):
                # A sample that a group splits counts once.
                yield 0 if place else len(batch), batch.nbytes, batch

        def facts() -> dict[str, Any]:
            shares = [self._cells(store, Share(rank, share.ranks)) for rank in range(share.ranks)]
            decoded = _product(store.chunks) * sum(
                len(list(store.covering(store.chunks, self._dates(first), cells)))
                for first in firsts
                for cells in shares[: self._group_size(share)]
            )
            used = len(firsts) * self._length() * _product(store.shape[1:])
            workers = max(1, self.workers) if self.reader == "anemoi" else self._threads(share)
            return {"decoded_per_byte_used": decoded / used, "loaders": workers}

        return Source(batches, facts)

    def _reader(self, store: Store, cells: range, share: Share) -> anemoi.Reader:
        if self.pin_memory:
            import torch

            if not torch.cuda.is_available():
                raise Skipped("pin_memory needs a GPU, and torch finds none")
        if self.reader == "threaded":
            shape = (self.batch_size, self._length(), store.shape[2], len(cells), store.shape[1])
            return threaded.with_threads(
                store, shape, cells, self._threads(share), self.prefetch, self.pin_memory
            )
        os.environ["HOME"] = os.getcwd()  # anemoi writes its settings there when it is imported
        return anemoi.with_anemoi(
            store, self._length(), cells, self.workers, self.prefetch, self.pin_memory
        )

    def _store(self) -> Store:
        if self.data != "generated":
            return open_store(Path(self.data))
        dates = self.samples * self._length()
        return open_store(
            generate.generate(
                self.resolution, dates, self.fields, self.grid_chunks, self.compressor
            )
        )

    def _length(self) -> int:
        return 2 + self.rollout

    def _dates(self, first: int) -> range:
        return range(first, first + self._length())

    def _firsts(self, store: Store, share: Share) -> list[int]:
        """Each sample's first date. With no date shared, a cold epoch stays cold to its end."""
        firsts: list[int] = []
        for first in range(store.shape[0] - self._length() + 1):
            free = not firsts or first >= firsts[-1] + self._length()
            if free and store.missing_dates.isdisjoint(self._dates(first)):
                firsts.append(first)
        groups = share.ranks // self._group_size(share)
        if min(len(firsts), self.samples) < groups:
            raise LoaderkitError(
                f"{store.path} gives {min(len(firsts), self.samples)} samples of {self._length()} "
                f"consecutive dates, and the case needs at least {groups}"
            )
        return random.Random(0).sample(firsts, min(len(firsts), self.samples))

    def _group_size(self, share: Share) -> int:
        return share.ranks if self.read_group == "all" else int(self.read_group)

    def _cells(self, store: Store, share: Share) -> range:
        """This rank's part of the grid. The last of a group takes the remainder."""
        size, total = self._group_size(share), store.shape[3]
        if total < size:
            raise LoaderkitError(f"{total} cells cannot be divided over {size} ranks")
        place, each = share.rank % size, total // size
        return range(place * each, total if place == size - 1 else (place + 1) * each)

    def _threads(self, share: Share) -> int:
        if self.threads != "cores":
            return int(self.threads)
        return min(MOST_THREADS, math.ceil(usable_cores() / share.neighbours))

    def _require_room(self, date: int, chunk: int, stored: int, share: Share) -> None:
        batch = self.batch_size * self._length() * date // self._group_size(share)
        if self.reader == "threaded":
            shared, own = 0, batch * (self.prefetch + 1) + 2 * chunk * self._threads(share)
        elif self.workers:
            shared = batch * (self.workers * self.prefetch + 1)
            own = self.workers * (batch + 2 * chunk)
        else:
            shared, own = 0, 3 * batch + 2 * chunk
        room.require(
            f"a date is {room.gigabytes(date)}: lower rollout, workers, prefetch or samples",
            batches=(own + shared) * share.neighbours,
            cached=stored if self.cache == "warm" else 0,
            shared=shared * share.neighbours,
        )


def _product(sides: tuple[int, ...]) -> int:
    return sides[0] * _product(sides[1:]) if sides else 1
