"""anemoi-datasets under a torch DataLoader, as anemoi's training reads it."""

from __future__ import annotations

from typing import Any, Callable, Iterator, List

from loaderkit.errors import LoaderkitError
from loaderkit.workloads.zarr.store import Store

#: Turns an epoch's batches of first dates into arrays (sample, date, ensemble, cell, variable).
Reader = Callable[[List[List[int]]], Iterator[Any]]


def with_anemoi(
    store: Store, length: int, cells: range, workers: int, prefetch: int, pin_memory: bool
) -> Reader:
    from torch.utils.data import DataLoader

    epoch: list[list[int]] = []
    options = {"prefetch_factor": prefetch, "persistent_workers": True} if workers else {}
    loader = DataLoader(
        _Samples(store, length, cells),
        batch_sampler=epoch,
        num_workers=workers,
        pin_memory=pin_memory,
        **options,
    )

    def read(batches: list[list[int]]) -> Iterator[Any]:
        epoch[:] = batches
        return (batch.numpy() for batch in loader)

    return read


class _Samples:
    def __init__(self, store: Store, length: int, cells: range) -> None:
        import zarr
        from anemoi.datasets import open_dataset

        # Given a path, anemoi takes one that does not end in .zarr for the name of a data set.
        self._dataset = open_dataset(zarr.open_group(str(store.path), mode="r"))
        if tuple(self._dataset.shape) != store.shape:
            raise LoaderkitError(f"anemoi sees {self._dataset.shape} in {store.path}")
        self._length, self._cells = length, slice(cells.start, cells.stop)

    def __getitem__(self, first: int) -> Any:
        import torch

        fields = self._dataset[first : first + self._length, :, :, self._cells]
        return torch.from_numpy(fields.transpose(0, 2, 3, 1))  # collating makes it contiguous
