"""Each reader turns batches of indices into the same lists of (image, label) arrays."""

from __future__ import annotations

from typing import Any, Callable, Iterator, List

from loaderkit.workloads.npy.files import Pair

Reader = Callable[[List[List[int]]], Iterator[List[Any]]]


def with_numpy(pairs: list[Pair]) -> Reader:
    import numpy as np

    def read(batches: list[list[int]]) -> Iterator[list[Any]]:
        for indices in batches:
            yield [tuple(np.load(path) for path in pairs[index]) for index in indices]

    return read


def with_torch(pairs: list[Pair], workers: int) -> Reader:
    import numpy as np
    from torch.utils.data import DataLoader

    def restore(raw: Any, layout: _Layout) -> Any:
        return np.ndarray(layout.shape, layout.dtype, raw.numpy(), order=layout.order)

    def read(batches: list[list[int]]) -> Iterator[list[Any]]:
        dataset = _TensorPairs(pairs)
        loader = DataLoader(dataset, batch_sampler=batches, num_workers=workers, collate_fn=list)
        for samples in loader:
            yield [tuple(restore(*half) for half in sample) for sample in samples]

    return read


class _Layout:
    def __init__(self, array: Any) -> None:
        self.shape, self.dtype = array.shape, array.dtype
        self.order: Any = "F" if array.flags.fnc else "C"


class _TensorPairs:
    """Tensors leave a worker through shared memory. As bytes they can carry any dtype."""

    def __init__(self, pairs: list[Pair]) -> None:
        self.pairs = pairs

    def __len__(self) -> int:
        return len(self.pairs)

    def __getitem__(self, index: int) -> list[tuple[Any, _Layout]]:
        import numpy as np
        import torch

        arrays = [np.load(path) for path in self.pairs[index]]
        return [(torch.from_numpy(a.ravel("K").view(np.uint8)), _Layout(a)) for a in arrays]
