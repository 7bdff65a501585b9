"""Measures one case in one fresh process. asv and the command line both come through here."""

from __future__ import annotations

import contextlib
import statistics
from dataclasses import asdict, dataclass, replace
from time import monotonic
from typing import Iterator, NamedTuple

from loaderkit.errors import LoaderkitError
from loaderkit.measure import pagecache
from loaderkit.measure.fingerprint import fingerprint
from loaderkit.measure.launcher import Environment, Worker, launch
from loaderkit.measure.record import Block, Measurement, Rank
from loaderkit.measure.team import Team
from loaderkit.system import threads
from loaderkit.workloads.base import Files, Share, Workload
from loaderkit.workloads.datasets import cache_dir

BLOCKS = 4
#: How long an epoch is watched closely for its memory, after the timed ones.
MEMORY_PASS_SECONDS = 0.3
#: Batches whose waits are kept when no number is asked for, in workloads with files.
TRACED_IN_EPOCHS = 50


@dataclass(frozen=True)
class Timing:
    #: A stream is timed for at least this long, after a warm-up a quarter as long. None leaves
    #: it to the workload.
    seconds: float | None = None
    #: Seconds allowed for the set-up, for the timed window, and for each epoch.
    timeout: float = 600
    #: Seconds of simulated training after each batch.
    step_time: float = 0
    #: For how many batches each wait is kept.
    traced: int = 0
    #: `closely` gives a fine record of memory, and spoils the timing.
    watch: str = "lightly"


def prepare(workload: Workload, share: Share) -> Files | None:
    if share.ranks > 1 and not workload.divisible:
        raise LoaderkitError(f"{workload.name} cannot be divided over ranks; npy and zarr can")
    return workload.prepare(share)


def measure(
    workload: Workload, files: Files | None, environment: Environment, timing: Timing, team: Team
) -> Measurement:
    """`files` is what `prepare` returned. Every rank gets the measurement of the whole job."""
    timing = replace(
        timing,
        seconds=timing.seconds or workload.seconds,
        traced=timing.traced or (TRACED_IN_EPOCHS if files else 0),
    )
    start = monotonic()
    with team.together(), set_up(workload, environment, timing, team) as worker:
        startup = monotonic() - start
        first_batch, blocks, before, steady_from = (
            _epochs(worker, files, timing, team) if files else _stream(worker, timing)
        )
        after = worker.monitor.counters()
        waits = worker.ask("waits")
        if files:  # a reader's processes may live too briefly for the light watch
            worker.ask("run", watch="closely", windows=[MEMORY_PASS_SECONDS], restart=True)
        worker.monitor.sample(everything=True)
        activity = worker.monitor.activity(before, after, steady_from)
        inside = worker.ask("describe")
        facts = {**inside.pop("facts"), "thread_variables": threads.variables(worker.variables)}
        if files:
            facts["stored_bytes"] = pagecache.stored_bytes(files)
        steady = blocks[1:]
        rank = Rank(
            nbytes=sum(block.nbytes for block in steady),
            waited=sum(b.waited_first + b.waited - b.in_barrier for b in steady),
            in_barrier=sum(block.in_barrier for block in steady),
            waits=waits,
            memory=[each.points for each in worker.monitor.memory.values()]
            if timing.traced
            else [],
        )
        joined = [_join(parts) for parts in zip(*team.gather(blocks))]
        return Measurement(
            startup=startup,
            first_batch=max(team.gather(first_batch)),
            opening=joined[0],
            blocks=joined[1:],
            peak_pss=sum(team.gather(worker.monitor.peak_pss)),
            has_step=inside.pop("has_step") or bool(timing.step_time),
            activity=replace(activity, own_cpu=team.add_up_here(activity.own_cpu)),
            ranks=team.gather(rank),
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
    with set_up(workload, environment, timing, Team()) as worker:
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


@contextlib.contextmanager
def set_up(
    workload: Workload, environment: Environment, timing: Timing, team: Team
) -> Iterator[Worker]:
    with launch(environment, workload.variables(), timing.timeout, team) as worker:
        build(worker, workload, timing, team.share)
        yield worker


def build(worker: Worker, workload: Workload, timing: Timing, share: Share) -> None:
    worker.ask(
        "setup",
        workload=workload.name,
        params=asdict(workload),
        share=asdict(share),
        step_time=timing.step_time,
        traced=timing.traced,
    )


def epoch(worker: Worker, files: Files, number: int, watch: str, team: Team) -> tuple[float, Block]:
    """The wait for its first batch, and the whole of it, with the page cache as `files` asks."""
    size = pagecache.stored_bytes(files)
    if pagecache.starts_cold(files, number):
        worker.ask("forget")
        pagecache.evict(files)
    before = worker.monitor.bytes_from_storage()
    team.finish()
    reply = worker.ask("run", watch, windows=[None], restart=True)
    share = min(1, sum(team.gather(worker.monitor.bytes_from_storage() - before)) / size)
    pagecache.verify(files, number, share)
    return reply["first_batch"], replace(Block(**reply["blocks"][0]), storage_share=share)


class _Timed(NamedTuple):
    first_batch: float
    blocks: list[Block]
    #: The monitor's, from before the blocks.
    counters: list[float]
    steady_from: float


def _stream(worker: Worker, timing: Timing) -> _Timed:
    assert timing.seconds
    first_batch = worker.ask("run", timing.watch, windows=[], restart=True)["first_batch"]
    before = worker.monitor.counters()  # the warm-up drains what is queued during this pause
    windows = [timing.seconds / BLOCKS] * (1 + BLOCKS)
    reply = worker.ask("run", timing.watch, windows=windows, restart=False)
    blocks = [Block(**block) for block in reply["blocks"]]
    return _Timed(first_batch, blocks, before, monotonic() - sum(b.seconds for b in blocks[1:]))


def _epochs(worker: Worker, files: Files, timing: Timing, team: Team) -> _Timed:
    if not pagecache.starts_cold(files, 0):
        worker.ask("prime")  # so that the first batch is as warm as the rest
    counters = worker.monitor.counters()
    first_batch, opening = epoch(worker, files, 0, timing.watch, team)
    steady_from = monotonic()
    later = [epoch(worker, files, n, timing.watch, team)[1] for n in range(1, files.epochs)]
    return _Timed(first_batch, [opening, *later], counters, steady_from)


def _join(parts: tuple[Block, ...]) -> Block:
    """One epoch of all ranks: their work adds up, and their waiting is averaged."""
    return replace(
        parts[0],
        seconds=max(part.seconds for part in parts),
        batches=max(part.batches for part in parts),
        items=sum(part.items for part in parts),
        nbytes=sum(part.nbytes for part in parts),
        waited_first=statistics.mean(part.waited_first for part in parts),
        waited=statistics.mean(part.waited for part in parts),
        in_barrier=statistics.mean(part.in_barrier for part in parts),
    )
