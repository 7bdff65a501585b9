"""DALI's numpy reader, with its own shuffling, sharding and padding."""

from __future__ import annotations

import gc
import re
import shutil
import subprocess
from pathlib import Path
from typing import Any, Callable, Iterator, NamedTuple

from loaderkit.errors import LoaderkitError, Skipped
from loaderkit.workloads.base import Share
from loaderkit.workloads.npy.files import Pair
from loaderkit.workloads.npy.headers import Header

GDS_STATISTICS = Path("/proc/driver/nvidia-fs/stats")


class Options(NamedTuple):
    batch_size: int
    threads: int
    prefetch: int
    io: str
    device: str
    iterator: str
    shuffle: bool


class OnGpu(NamedTuple):
    tensor: Any
    nbytes: int


def check(files: list[tuple[Path, Header]], options: Options) -> None:
    """Name a file among the images, or among the labels, that DALI cannot read."""
    first_path, first = files[0]
    for path, header in files:
        dtype = header.dtype
        if dtype.kind not in "biuf" or dtype.itemsize > 8 or not dtype.isnative:
            raise LoaderkitError(f"DALI cannot read {path}, of type {dtype.str}; the others can")
        if (dtype, len(header.shape)) != (first.dtype, len(first.shape)):
            raise LoaderkitError(f"DALI needs one type and rank: {path} differs from {first_path}")
        if options.iterator == "torch" and header.shape != first.shape:
            raise LoaderkitError(
                f"iterator=torch needs one shape: {path} differs from {first_path}"
            )


def count_gpus() -> int:
    """Or skip. Asking DALI would abort the process where there is no driver."""
    listing = b""
    if shutil.which("nvidia-smi"):
        listing = subprocess.run(["nvidia-smi", "-L"], capture_output=True).stdout
    count = len(re.findall(rb"^GPU \d", listing, re.M))
    if not count:
        raise Skipped("device=gpu needs an NVIDIA GPU, and there is none")
    return count


class Reader:
    """One pipeline serves epoch after epoch, as in training, until it is told to forget."""

    def __init__(self, ordered: Callable[[], list[Pair]], options: Options, share: Share) -> None:
        self._ordered, self._options, self._share = ordered, options, share
        self._gpu = share.rank % count_gpus() if options.device == "gpu" else None
        self._gds_before = _gds_mebibytes()
        self._pipeline: Any = None
        self._iterator: Any = None
        self.forget()

    def forget(self) -> None:
        """DALI reads ahead into the next epoch, and files that it has mapped cannot be evicted."""
        from nvidia import dali

        options, pairs = self._options, self._ordered()
        self._pipeline = self._iterator = None
        gc.collect()  # a pipeline is in a reference cycle
        pipeline = dali.Pipeline(
            options.batch_size,
            options.threads,
            self._gpu,
            seed=0,
            prefetch_queue_depth=options.prefetch,
        )
        common: dict[str, Any] = {
            "device": options.device,
            "shard_id": self._share.rank,
            "num_shards": self._share.ranks,
            "pad_last_batch": True,
            "shuffle_after_epoch" if options.shuffle else "stick_to_shard": True,
        }
        if options.device == "cpu":
            common.update(dont_use_mmap=options.io != "mmap", use_o_direct=options.io == "direct")
        with pipeline:
            readers = [
                dali.fn.readers.numpy(files=list(map(str, paths)), name=name, seed=0, **common)
                for name, paths in zip(("image", "label"), zip(*pairs))
            ]
            pipeline.set_outputs(*readers)
        pipeline.build()
        self._pipeline = pipeline
        if options.iterator == "torch":
            from nvidia.dali.plugin.pytorch import DALIGenericIterator, LastBatchPolicy

            self._iterator = DALIGenericIterator(
                pipeline,
                ["image", "label"],
                reader_name="image",
                auto_reset=True,
                last_batch_policy=LastBatchPolicy.PARTIAL,
                prepare_first_batch=False,
            )

    def read(self, sizes: list[int]) -> Iterator[list[Any]]:
        """One epoch, whose batches have these sizes once DALI's padding is cut off."""
        try:
            yield from self._epoch(sizes)
        except RuntimeError as error:
            if "cudaErrorInsufficientDriver" not in str(error):
                raise
            raise Skipped(f"this DALI needs an NVIDIA driver for io={self._options.io}") from None

    def _epoch(self, sizes: list[int]) -> Iterator[list[Any]]:
        if self._iterator is not None:
            for (batch,) in self._iterator:
                if len(batch["image"]):
                    yield list(zip(batch["image"], batch["label"]))
            return
        padded = self._pipeline.reader_meta("image")["epoch_size_padded"] // self._share.ranks
        for number in range(-(-padded // self._options.batch_size)):
            outputs = self._pipeline.run()
            if number < len(sizes):
                yield [tuple(self._array(o[i]) for o in outputs) for i in range(sizes[number])]

    def facts(self) -> dict[str, Any]:
        """cuFile falls back to POSIX reads in silence, so device=gpu does not prove GDS."""
        if self._gpu is None:
            return {}
        log, after = Path("cufile.log"), _gds_mebibytes()
        if log.exists() and b"compatible mode" in log.read_bytes():
            return {"cufile": "fallback"}
        if after is None:
            return {"cufile": "unknown"}
        return {"cufile": "fallback" if after == self._gds_before else "gds"}

    def _array(self, tensor: Any) -> Any:
        import numpy as np

        if self._gpu is None:
            return np.asarray(tensor)
        layout = tensor.__cuda_array_interface__
        return OnGpu(tensor, int(np.prod(layout["shape"])) * np.dtype(layout["typestr"]).itemsize)


def _gds_mebibytes() -> int | None:
    """What the nvidia-fs driver has read; None if it is absent or its counters are off."""
    text = GDS_STATISTICS.read_text() if GDS_STATISTICS.exists() else ""
    count = re.search(r"readMiB=(\d+)", text)
    return int(count.group(1)) if count else None
