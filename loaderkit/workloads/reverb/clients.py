"""What a learner and an actor do with a Reverb server."""

from __future__ import annotations

import itertools
from typing import Any, Callable, Iterator

from loaderkit.errors import LoaderkitError
from loaderkit.workloads.base import Batch
from loaderkit.workloads.reverb import network, tables


def sample(
    address: str, table: str, layout: str, batch_size: int, parallel_calls: int, prefetch: int
) -> Callable[[], Iterator[Batch]]:
    import reverb
    import tensorflow as tf

    def batched_samples(_: object) -> Any:
        samples = reverb.TrajectoryDataset.from_table_signature(
            address, table, max_in_flight_samples_per_worker=2 * batch_size
        )
        return samples.batch(batch_size, drop_remainder=True)

    dataset = tf.data.Dataset.range(parallel_calls).interleave(
        batched_samples,
        cycle_length=parallel_calls,
        num_parallel_calls=parallel_calls,
        deterministic=False,
    )
    if prefetch:
        dataset = dataset.prefetch(prefetch)

    def batches() -> Iterator[Batch]:
        nbytes = 0
        for batch in dataset.as_numpy_iterator():
            data = tables.split(batch.data["packed"]) if layout == "packed" else batch.data
            nbytes = nbytes or sum(array.nbytes for array in tf.nest.flatten(data))
            yield batch_size, nbytes, data

    return batches


def insert(address: str, layout: str, count: int, batch_size: int) -> Callable[[], Iterator[Batch]]:
    import reverb

    steps = itertools.cycle(tables.steps(layout, count))
    client = reverb.Client(address)
    writer = client.trajectory_writer(num_keep_alive_refs=1)

    def batches() -> Iterator[Batch]:
        while True:
            tables.write(writer, layout, itertools.islice(steps, batch_size))
            yield batch_size, batch_size * tables.TRANSITION_BYTES, client

    return batches


def require_table(address: str, table: str) -> None:
    """Reverb would wait for ever where this raises."""
    import reverb

    try:
        found = reverb.Client(address).server_info(timeout=network.PATIENCE_SECONDS)
    except (reverb.DeadlineExceededError, RuntimeError):
        raise LoaderkitError(f"{address} does not answer as a Reverb server") from None
    if table not in found:
        raise LoaderkitError(
            f"{address} has no table {table!r}, only: {', '.join(sorted(found))}. Choose one with "
            "table=NAME, or serve loaderkit's with `python -m loaderkit.workloads.reverb`"
        )
    info = found[table]
    limiter = info.rate_limiter_info
    if info.signature is None:
        problem = "has no signature"
    elif info.max_times_sampled or limiter.min_diff > -1e300:
        problem = "limits how often its items are sampled, so timing it would use them up"
    elif info.current_size < limiter.min_size_to_sample:
        problem = "holds too few items to be sampled"
    else:
        return
    raise LoaderkitError(f"table {table!r} at {address} {problem}")
