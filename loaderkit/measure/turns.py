"""Two live workers take turns in short blocks, so that the machine's drift falls on both alike."""

from __future__ import annotations

import contextlib
import itertools
from time import monotonic
from typing import Iterator

from loaderkit.errors import LoaderkitError
from loaderkit.measure import case, pagecache
from loaderkit.measure.launcher import Environment, Worker, launch
from loaderkit.measure.record import Block
from loaderkit.measure.team import Team
from loaderkit.workloads.base import Files, Share, Workload

#: A turn is as long as this many of the slower side's batches, within these seconds.
BATCHES_IN_A_TURN = 16
SHORTEST_TURN, LONGEST_TURN = 0.008, 0.5
#: Of a turn: untimed, to use up what arrived while the worker was paused.
LEAD_IN = 0.25
#: For which a pair takes turns.
LEAST_SECONDS, MOST_SECONDS = 0.5, 4
#: Beyond this, a pair ends even if each side has not yet gone first equally often.
BALANCE_WITHIN_SECONDS = 5


class SideFailed(LoaderkitError):
    def __init__(self, side: int, error: LoaderkitError) -> None:
        super().__init__(f"in {'AB'[side]}: {error}")
        self.side, self.error = side, error


def take_turns(
    workload: Workload,
    files: Files | None,
    environments: tuple[Environment, Environment],
    timing: case.Timing,
    first: int,
) -> list[list[Block]]:
    """Each side's blocks, from one fresh pair of processes that run ABBA, or BAAB."""
    order = [first, 1 - first]
    workers: dict[int, Worker] = {}
    blocks: list[list[Block]] = [[], []]
    with contextlib.ExitStack() as stack:
        starting = slowest = 0.0
        for side in order:  # the interpreters start together, and the workloads one by one
            started = launch(environments[side], workload.variables(), timing.timeout, Team())
            workers[side] = stack.enter_context(started)
        for side in order:
            with _blaming(side):
                worker, asked = workers[side], monotonic()
                case.build(worker, workload, timing, Share())
                startup = max(monotonic() - asked, LEAST_SECONDS / 2)
                starting += startup
                block = _warm_up(worker, files, min(startup, workload.seconds) / case.BLOCKS)
                slowest = max(slowest, block.seconds / block.batches)
        turn = min(max(SHORTEST_TURN, BATCHES_IN_A_TURN * slowest), LONGEST_TURN)
        # Processes that were slow to start are warmed up and used for longer.
        seconds, start = timing.seconds or min(starting, MOST_SECONDS), monotonic()
        for done in itertools.count(1):
            for side in order:
                with _blaming(side):
                    blocks[side].append(_turn(workers[side], files, turn))
            order.reverse()
            elapsed = monotonic() - start
            if elapsed >= seconds and (not done % 2 or elapsed > BALANCE_WITHIN_SECONDS):
                break
    return blocks


@contextlib.contextmanager
def _blaming(side: int) -> Iterator[None]:
    try:
        yield
    except LoaderkitError as error:
        raise SideFailed(side, error) from None


def _warm_up(worker: Worker, files: Files | None, seconds: float) -> Block:
    if files:
        block = Block(**worker.ask("run", "not", windows=[None], restart=True)["blocks"][0])
        _let_go(worker, files)
    else:
        block = Block(**worker.ask("run", "not", windows=[seconds], restart=True)["blocks"][0])
    worker.pause_strays_too()
    return block


def _turn(worker: Worker, files: Files | None, seconds: float) -> Block:
    if files:
        _, block = case.epoch(worker, files, 1, "not", Team())
        _let_go(worker, files)
        return block
    reply = worker.ask("run", "not", windows=[seconds * LEAD_IN, seconds], restart=False)
    return Block(**reply["blocks"][1])


def _let_go(worker: Worker, files: Files) -> None:
    """The other side cannot evict files that this one has mapped."""
    if pagecache.starts_cold(files, 1):
        worker.ask("forget")
