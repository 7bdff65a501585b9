"""What the workloads hand to their consumer, in a form that can leave the stack."""

import hashlib
import itertools

import numpy as np

from loaderkit import workloads
from loaderkit.workloads.base import Share
from loaderkit.workloads.overcommit import audio


def digest(array):
    array = np.asarray(array)
    content = hashlib.sha256(array.tobytes()).hexdigest()[:16]
    return [list(array.shape), array.dtype.str, content]


def source(name, params, share=(0, 1, 1)):
    workload = workloads.create(name, params)
    workload.prepare(Share(*share))
    return workload.setup(Share(*share))


def npy_epochs(cases, epochs=2, share=(0, 1, 1)):
    """By case, epoch, batch and sample: the image's and the label's digest."""
    return [
        [
            [
                [[digest(half) for half in sample] for sample in batch]
                for *_, batch in each.batches()
            ]
            for _ in range(epochs)
        ]
        for each in (source("npy", params, share) for params in cases)
    ]


def npy_shards(params, ranks):
    return [npy_epochs([params], share=(rank, ranks, ranks))[0] for rank in range(ranks)]


def zarr_epochs(cases, share=(0, 1, 1)):
    return [
        [
            [[*digest(batch), batch.flags.c_contiguous] for *_, batch in each.batches()]
            for _ in range(2)
        ]
        for each in (source("zarr", params, share) for params in cases)
    ]


def zarr_decoded_per_byte_used(params):
    """What rank 0 of 2 reports, and what Blosc really decodes for both ranks."""
    import numcodecs

    decode, decoded = numcodecs.blosc.decompress, []

    def counting(*arguments, **options):
        result = decode(*arguments, **options)
        decoded.append(memoryview(result).nbytes)
        return result

    class Counting(numcodecs.Blosc):
        def decode(self, buf, out=None):
            return counting(buf, out)

    numcodecs.register_codec(Counting)
    sources = [source("zarr", params, (rank, 2, 2)) for rank in range(2)]
    decoded.clear()
    used = sum(nbytes for each in sources for _, nbytes, _ in each.batches())
    return sources[0].facts()["decoded_per_byte_used"], sum(decoded) / used


def audio_errors():
    """For each pool and library, how far its first batches are from numpy's own features."""
    expected = np.stack([audio.features(index, "numpy") for index in range(6)])
    errors = {}
    for pool, library in [("torch", "torch"), *((p, "numpy") for p in ("process", "returnn"))]:
        batches = source(
            "overcommit", {"pool": pool, "library": library, "batch_size": 2}
        ).batches()
        got = np.concatenate([batch for *_, batch in itertools.islice(batches, 3)])
        errors[f"{pool} {library}"] = float(abs(got - expected).max())
    return errors, list(expected.shape), float(expected.std())


def training_losses():
    each = source("overcommit", {"consumer": "train"})
    batch = np.stack([audio.features(0, "numpy")])
    return [each.step(batch) for _ in range(10)]


def dataloader_epochs(params):
    batches = source("dataloader", {"epoch_size": 10, "batch_size": 4, **params}).batches()
    taken = [(items, batch[1].tolist()) for items, _, batch in itertools.islice(batches, 6)]
    return [items for items, _ in taken], [index for _, batch in taken for index in batch]
