"""Measures one case in one fresh process. asv and the command line both come through here."""

from __future__ import annotations

import statistics
from dataclasses import asdict, dataclass, replace
from time import monotonic

from loaderkit.measure import pagecache, threads
from loaderkit.measure.fingerprint import fingerprint
from loaderkit.measure.launcher import Environment, Worker, launch
from loaderkit.measure.record import Block, Measurement
from loaderkit.workloads.base import Files, Workload
from loaderkit.workloads.datasets import cache_dir

BLOCKS = 4
#: How long an epoch is watched closely for its memory, after the timed ones.
MEMORY_PASS_SECONDS = 0.3


@dataclass(frozen=True)
class Timing:
    #: A stream is timed for at least this long, after a warm-up a quarter as long. None leaves
    #: it to the workload.
    seconds: float | None = None
    #: Seconds allowed for the set-up, for the timed window, and for each epoch.
    timeout: float = 600


def measure(
    workload: Workload, files: Files | None, environment: Environment, timing: Timing
) -> Measurement:
    """`files` is what `workload.prepare()` returned."""
    seconds = timing.seconds or workload.seconds
    start = monotonic()
    with launch(environment, workload.variables(), timing.timeout) as worker:
        worker.ask("setup", workload=workload.name, params=asdict(workload))
        startup = monotonic() - start
        first_batch, blocks = _epochs(worker, files) if files else _stream(worker, seconds)
        worker.monitor.sample()
        inside = worker.ask("describe")
    facts = {**inside.pop("facts"), "thread_variables": threads.variables(worker.variables)}
    return Measurement(
        startup=startup,
        first_batch=first_batch,
        opening=blocks[0],
        blocks=blocks[1:],
        peak_pss=worker.monitor.peak_pss,
        facts=facts,
        fingerprint=fingerprint(data=files.paths[0] if files else cache_dir(), **inside),
    )


def slowdowns(workload: Workload, environment: Environment, timing: Timing) -> list[float]:
    """Time with the loop and the monitor ÷ time with neither, taking turns in one process."""
    window = timing.seconds or workload.seconds

    def watched(worker: Worker) -> Block:
        return Block(**worker.ask("run", windows=[window / 32], restart=False)["blocks"][0])

    def bare(worker: Worker, count: int) -> float:
        seconds: float = worker.ask("run_bare", watch="not", count=count)
        return seconds / count

    ratios = []
    with launch(environment, workload.variables(), timing.timeout) as worker:
        worker.ask("setup", workload=workload.name, params=asdict(workload))
        worker.ask("run", windows=[window / BLOCKS], restart=True)
        count = watched(worker).batches
        for _ in range(BLOCKS):
            with_ours, without = [], []
            for _ in range(8):  # means, since a median would hide the monitor's rare readings
                with_ours.append(watched(worker).seconds_per_item)
                without += [bare(worker, count), bare(worker, count)]
                with_ours.append(watched(worker).seconds_per_item)
            ratios.append(statistics.mean(with_ours) / statistics.mean(without))
    return ratios


def _stream(worker: Worker, seconds: float) -> tuple[float, list[Block]]:
    reply = worker.ask("run", windows=[seconds / BLOCKS] * (1 + BLOCKS), restart=True)
    return reply["first_batch"], [Block(**block) for block in reply["blocks"]]


def _epochs(worker: Worker, files: Files) -> tuple[float, list[Block]]:
    size = pagecache.stored_bytes(files)
    if not pagecache.starts_cold(files, 0):  # so that the first batch is as warm as the rest
        worker.ask("run", windows=[None], restart=True)
    first_batches, blocks = [], []
    for epoch in range(files.epochs):
        if pagecache.starts_cold(files, epoch):
            pagecache.evict(files)
        before = worker.monitor.bytes_from_storage()
        reply = worker.ask("run", windows=[None], restart=True)
        share = min(1, (worker.monitor.bytes_from_storage() - before) / size)
        pagecache.verify(files, epoch, share)
        first_batches.append(reply["first_batch"])
        blocks.append(replace(Block(**reply["blocks"][0]), storage_share=share))
    # A reader's processes may live too briefly for the monitor's light watch to see them.
    worker.ask("run", watch="closely", windows=[MEMORY_PASS_SECONDS], restart=True)
    return first_batches[0], blocks
