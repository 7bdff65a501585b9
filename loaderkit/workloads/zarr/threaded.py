"""Our reader: chunks decoded on threads, and transposed into buffers that are reused.

A batch is valid until the next one is asked for.
"""

from __future__ import annotations

import functools
import struct
import threading
from pathlib import Path
from typing import Any, Callable, Iterator

from loaderkit.errors import LoaderkitError
from loaderkit.workloads.buffers import Buffer
from loaderkit.workloads.readahead import ReadAhead
from loaderkit.workloads.zarr.anemoi import Reader
from loaderkit.workloads.zarr.store import Store

#: Codecs that only compress, so that decoding gives the very bytes of the array.
CODECS = ("blosc", "zstd", "lz4", "zlib", "gzip", "bz2", "lzma")


def check(store: Store) -> None:
    """Refuse a store that this reader could not read exactly."""
    metadata = store.metadata
    if metadata["zarr_format"] != 2:
        problem = "it is in zarr format 3"
    elif metadata["dtype"] != "<f4":
        problem = f"its type is {metadata['dtype']}, not little-endian float32"
    elif metadata["order"] != "C":
        problem = "its chunks are in Fortran order"
    elif metadata.get("filters"):
        problem = "it uses filters"
    elif metadata["compressor"] and metadata["compressor"]["id"] not in CODECS:
        problem = f"its compressor is {metadata['compressor']['id']}"
    else:
        return
    raise LoaderkitError(f"reader=threaded cannot read {store.path}: {problem}; use reader=anemoi")


def with_threads(
    store: Store, shape: tuple[int, ...], cells: range, threads: int, prefetch: int, pinned: bool
) -> Reader:
    """`shape` is a full batch's."""
    check(store)
    ahead = ReadAhead(threads, prefetch)
    slots = [_allocate(shape, pinned) for _ in range(ahead.slots)]
    decoder = _Decoder(store)

    def fill(sample: Any, dates: range, index: tuple[int, ...]) -> None:
        wanted = (dates, range(store.shape[1]), range(store.shape[2]), cells)
        source, target = [], []
        for axis, number, side in zip(wanted, index, store.chunks):
            start, stop = max(axis.start, number * side), min(axis.stop, (number + 1) * side)
            source.append(slice(start - number * side, stop - number * side))
            target.append(slice(start - axis.start, stop - axis.start))
        values = decoder.chunk(store.file(index))[tuple(source)]
        sample.transpose(0, 3, 1, 2)[tuple(target)] = values

    def tasks(slot: int, firsts: list[int]) -> Iterator[Callable[[], None]]:
        for sample, first in zip(slots[slot], firsts):
            dates = range(first, first + shape[1])
            for index in store.covering(store.chunks, dates, cells):
                yield functools.partial(fill, sample, dates, index)

    def read(batches: list[list[int]]) -> Iterator[Any]:
        for (slot, _), firsts in zip(ahead.run(batches, tasks), batches):
            yield slots[slot][: len(firsts)]

    return read


def _allocate(shape: tuple[int, ...], pinned: bool) -> Any:
    if pinned:
        import torch

        return torch.empty(shape, dtype=torch.float32, pin_memory=True).numpy()
    import numpy as np

    return np.empty(shape, "<f4")


class _Decoder(threading.local):
    """Each thread has its own buffers; a chunk is valid until that thread decodes the next."""

    def __init__(self, store: Store) -> None:
        import numcodecs
        import numpy as np

        config = store.metadata["compressor"]
        self._codec = numcodecs.get_codec(dict(config)) if config else None
        self._fill_value = store.metadata["fill_value"]
        self._values = np.empty(store.chunks, "<f4")
        self._stored = Buffer()

    def chunk(self, path: Path) -> Any:
        try:
            return self._decode(self._stored.read(path))
        except FileNotFoundError:
            if self._fill_value is None:
                raise LoaderkitError(f"{path} is absent, and there is no fill value") from None
            self._values.fill(float(self._fill_value))
            return self._values
        except Exception as error:  # each codec has its own errors
            raise LoaderkitError(f"cannot decode {path}: {error}") from None

    def _decode(self, stored: Any) -> Any:
        import numpy as np

        if self._codec and self._codec.codec_id == "blosc":
            # Blosc trusts its header: it would read past a short file, or fill only a part.
            if struct.unpack_from("<4xI4xI", stored) != (self._values.nbytes, len(stored)):
                raise ValueError("it is truncated, or not of the chunk's size")
            self._codec.decode(stored, self._values)
            return self._values
        raw = self._codec.decode(stored) if self._codec else stored
        return np.frombuffer(raw, "<f4").reshape(self._values.shape)
