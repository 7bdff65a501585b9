"""Loaders as users write them, for the tests to time. Keeps to Python 3.7."""

import itertools
import multiprocessing
import os
import queue
import threading
import time


def paced(milliseconds=2, size=8, batches=None, startup=0):
    time.sleep(startup)
    for _ in range(batches) if batches else itertools.count():
        time.sleep(milliseconds / 1000)
        yield [b"x" * 100] * size


def tokens():
    return itertools.repeat("one two three")


tokens.count = lambda batch: (len(batch.split()), 1000)


class Epochs:
    """Every epoch has a slow start, as a DataLoader's has."""

    def __iter__(self):
        return paced(milliseconds=1, size=1, batches=5, startup=0.05)


def epochs():
    return Epochs()


def reading(folder):
    for name in sorted(os.listdir(folder)):
        with open(os.path.join(folder, name), "rb") as file:
            yield file.read()


def failing():
    yield 1
    raise KeyError("planted")


def nothing():
    return None


def empty():
    return []


def with_torch(workers=0, start=None):
    from torch.utils import data

    samples = Samples()
    return data.DataLoader(samples, 4, num_workers=workers, multiprocessing_context=start)


class Samples:
    def __len__(self):
        return 4000

    def __getitem__(self, index):
        import torch

        return torch.zeros(5), torch.ones(5)


def with_tensorflow():
    import tensorflow as tf

    return tf.data.Dataset.from_tensor_slices({"x": tf.zeros([60, 5])}).batch(6).prefetch(2)


def with_dali():
    import numpy as np
    from nvidia.dali import fn, pipeline_def
    from nvidia.dali.plugin.pytorch import DALIGenericIterator

    @pipeline_def(batch_size=3, num_threads=1, device_id=None)
    def pipeline():
        return fn.external_source(lambda: [np.zeros(5, np.float32)] * 3)

    return DALIGenericIterator([pipeline()], ["x"], size=30)


def spend(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        pass


def produce(batches, detach):
    if detach:
        os.setsid()
    while True:
        spend(0.002)
        batches.put(1)


def prefetching():
    """As fast with a deep queue as without, unless the queue can fill off the clock."""
    kind = os.environ["PRODUCER"]
    if kind == "none":
        return (spend(0.002) for _ in itertools.count())
    batches = queue.Queue() if kind == "thread" else multiprocessing.Queue()
    start = threading.Thread if kind == "thread" else multiprocessing.Process
    start(target=produce, args=[batches, kind == "detached"], daemon=True).start()
    return (batches.get() for _ in itertools.count())


def using(packages):
    """Calls each package's `work`."""
    modules = [__import__(name) for name in packages.split("+")]
    while True:
        time.sleep(0.001 * float(os.environ.get("DELAY", 1)))
        yield [module.work() for module in modules]
